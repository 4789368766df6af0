"""The rules for facts: one active row per grain, and keys that lead to the right rows."""

from collections.abc import Iterator

from lateetl_assets.audit.absences import absences_that_matter
from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.dimensions.calendar import CALENDAR, date_key
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.dimensions.time import LATEST, lookup_time
from lateetl_assets.facts.stored import IS_LOADED
from lateetl_assets.facts.truncation import truncated, truncations_in_force
from lateetl_assets.inspection.selections import through_bridge
from lateetl_assets.inspection.status import behind
from lateetl_assets.inspection.verify.aliases import aliased_rules
from lateetl_assets.inspection.verify.arrivals import arrivals_rule, idle_queue_rule
from lateetl_assets.inspection.verify.rules import Rule, finds_one, is_seen, offences
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import not_among, where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, constant, numbered, sql, template, union_all
from lateetl_assets.warehouse.state import State


def fact_rules(fact: FactTable, state: State) -> Iterator[Rule]:
    yield _grain_rule(fact)
    # After a change of model, keys are worked out afresh by the table's next load.
    if state.of(fact.name).needs_rebuild:
        return
    if fact.follows_a_log:
        outlived = truncated(where(fact.rows, "_state IN ('active', 'queued')"), truncations_in_force(fact))
        problem = "facts that are in force although their table was truncated after them"
        yield Rule(fact.name, "grain", problem, offences(outlived, spelled_key(fact.grain), "true"))
    yield from _join_rules(fact)
    yield _dates_rule(fact)
    for link in (*fact.links, *fact.groups):
        yield _version_rule(fact, link, state)
    for link in fact.profiled:
        yield _profile_rule(fact, link, state)
    for lookup in fact.lookups:
        yield arrivals_rule(fact, lookup, state)
    yield idle_queue_rule(fact)
    yield from aliased_rules(fact, state)
    if not behind(fact, state):
        yield _indicators_rule(fact)


def _loaded(fact: FactTable) -> Sql:
    return where(fact.rows, IS_LOADED)


def _grain_rule(fact: FactTable) -> Rule:
    # A newer row that is withdrawn gives way to an older one.
    withdrawn = where(absences_that_matter(fact), "is_withdrawn")
    rivals = not_among(where(fact.rows, "_state IN ('superseded', 'deleted')"), POSITION, withdrawn)
    outranked = template(
        "inspection/outranked",
        rows=union_all([where(fact.rows, "_state = 'active'"), rivals]),
        grain=comparable(fact.grain),
        part=numbered("part", fact.grain),
        spelled=spelled_key(fact.grain),
        version=fact.version_at,
    )
    return Rule(fact.name, "grain", "active facts that are not the one newest of their grain", outranked)


def _join_rules(fact: FactTable) -> Iterator[Rule]:
    """Through the public views, as a user would join. The history has the active facts too."""
    targets: dict[str, tuple[Value, str]] = {
        "audit_key": (AUDIT, "audit_key"),
        "created_audit_key": (AUDIT, "audit_key"),
        "datafeed_key": (DATAFEED, "datafeed_key"),
    }
    for key in fact.dates:
        targets[key] = (CALENDAR if key == "date_key" else f"dim_{key.removesuffix('_key')}", key)
    for link in fact.links:
        table = link.target.table if link.name == link.target.name else f"dim_{link.name}"
        targets[link.surrogate_key] = (table, link.surrogate_key)
    for link in fact.profiled:
        targets[link.profile_key] = (link.target.profiles, link.target.profile_key)
    for link in fact.groups:
        group_key = link.target.group_key
        groups = sql("SELECT DISTINCT $key FROM $bridge", key=group_key, bridge=link.target.bridge)
        targets[link.surrogate_key] = (groups, group_key)
    history = f"{fact.table}_history"
    for key, (target, target_key) in targets.items():
        yield finds_one(fact.name, history, history, key, target, target_key)


def _dates_rule(fact: FactTable) -> Rule:
    wrong = offences(
        _loaded(fact),
        spelled_key(fact.grain),
        "any_of(CASE WHEN $key > 0 THEN $key END IS DISTINCT FROM $date)",
        key=[*fact.dates],
        date=[date_key(column, fact.timezone) if column else None for column in fact.dates.values()],
    )
    return Rule(fact.name, "dates", "rows whose date key is not that of their date", wrong)


def _version_rule(fact: FactTable, link: Link, state: State) -> Rule:
    dimension, rows = link.target, _loaded(fact)
    is_group = isinstance(link, GroupLink)
    if is_group:
        rows = through_bridge(rows, link)
    astray = template(
        "inspection/wrong_version",
        rows=rows,
        link_key="_member_key" if is_group else link.surrogate_key,
        dimension=dimension.table,
        dimension_key=dimension.surrogate_key,
        member=spelled_key(dimension.key),
        key=[] if is_group else comparable(link.key),
        member_key=[] if is_group else comparable(dimension.key),
        time=lookup_time(link.as_of, fact.timezone) if dimension.has_versions else constant(LATEST),
        is_seen=is_seen(fact, link, state, "updated_audit_key"),
    )
    return Rule(fact.name, "versions", f"rows that point to the wrong {link.name}, or version of it", astray)


def _profile_rule(fact: FactTable, link: Link, state: State) -> Rule:
    dimension = link.target
    astray = template(
        "inspection/wrong_profile",
        rows=_loaded(fact),
        link_key=link.surrogate_key,
        profile_key=link.profile_key,
        dimension=dimension.table,
        dimension_key=dimension.surrogate_key,
        member=spelled_key(dimension.key),
        member_key=comparable(dimension.key),
        spans=dimension.profile_spans,
        span_key=dimension.key,
        span_profile_key=dimension.profile_key,
        time=lookup_time(link.as_of, fact.timezone),
        is_seen=is_seen(fact, link, state, "audit_key"),
    )
    return Rule(fact.name, "profiles", f"rows that lack the {link.name} profile of their time", astray)


def _indicators_rule(fact: FactTable) -> Rule:
    links = (*fact.links, *fact.groups)
    untrue = template(
        "inspection/untrue_indicators",
        rows=fact.rows,
        audit=AUDIT,
        spelled=spelled_key(fact.grain),
        link_key=[link.surrogate_key for link in links],
        member=[f"_{link.name}" for link in links],
        kinds=[_kinds(link) for link in links],
        other_missing=[lookup.missing for lookup in fact.lookups if lookup not in links],
    )
    problem = "active facts whose has_unknown_member or has_inferred_member is untrue"
    return Rule(fact.name, "indicators", problem, untrue)


def _kinds(link: Link) -> Sql:
    """For each key that a link may have, whether it leads to the unknown member or to an inferred one."""
    dimension, key = link.target, link.target.surrogate_key
    kinds = "SELECT $key AS found_key, $key = -1 AS is_unknown, is_inferred FROM $dimension"
    members = sql(kinds, key=key, dimension=dimension.table)
    if not isinstance(link, GroupLink):
        return members
    bridge = {"bridge": dimension.bridge, "group_key": dimension.group_key}
    return template("inspection/kinds_in_groups", members=members, key=key, **bridge)
