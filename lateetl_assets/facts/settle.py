"""The heart of a fact's load: work out stored rows afresh, and write back those that differ.

A row's state and keys are a function of the rows in its unit and of the dimensions as they are now.
New rivals, a late member, a moved version, an expired wait, a replay and a retraction therefore differ
only in which units they bring here.
"""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.audit.ledger import GONE
from lateetl_assets.dimensions.members import infer_members
from lateetl_assets.facts.grouping import Grouping
from lateetl_assets.facts.lookups import look_up, with_outcome
from lateetl_assets.facts.stored import as_stored, former, recall
from lateetl_assets.facts.supersession import with_states
from lateetl_assets.model.tables import POSITION, SOURCE, FactTable, Link
from lateetl_assets.warehouse.relations import among, chain, where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, sql, template, text

_OF_LOOKUPS = Indicator.has_unknown_member | Indicator.has_inferred_member


def settle(fact: FactTable, units: Value, execution: Execution) -> str | None:
    """Settle some units, or with None all of them. Gives the work table of their rows as they were."""
    engine = execution.engine
    scope = sql("SELECT * FROM $rows", rows=fact.rows)
    if units is not None:
        if not (
            wanted := engine.work_table("units", sql("SELECT DISTINCT * FROM $units AS unit", units=units))
        ):
            return None
        scope = among(fact.rows, fact.unit, wanted.name)
    if not (stored := engine.work_table("stored", scope)):
        return None

    found = look_up(fact, _candidates(fact, stored.name, execution), execution)
    groupings = [Grouping(fact, link, execution) for link in fact.groups]
    for grouping in groupings:
        found = grouping.look_up(found)
    resolved = engine.work_table("resolved", with_outcome(fact, found)).name
    judged = engine.work_table("judged", with_states(fact, resolved)).name

    inferring = [link for link in fact.links if link.policy.may("infer")]
    for link in inferring:
        orphans = where(judged, "_state = 'active' AND $key IS NULL", key=link.surrogate_key)
        infer_members(link.target, orphans, link.key, execution)
    keyed = _with_inferred(fact, inferring, judged)
    keyed = chain(keyed, [grouping.assign(judged) for grouping in groupings])

    differences = template(
        "facts/differences",
        judged=as_stored(fact, keyed, execution, {}),
        stored=stored.name,
        identity=fact.identity,
        verdict=[*fact.outcomes, "_state", "_reason", "_is_conflict", "_is_held_back"],
        flags=flags_of("audit_key"),
    )
    if changed := engine.work_table("changed", differences):
        engine.replace(fact.rows, fact.columns, fact.identity, changed.name)
    return stored.name


def _candidates(fact: FactTable, stored: str, execution: Execution) -> Sql:
    gone = where(
        GONE, "$minds_gone AND table_name = $name", minds_gone=fact.minds_gone_rows, name=text(fact.name)
    )
    return template(
        "facts/candidates",
        rows=recall(fact, stored),
        given=[*POSITION, SOURCE, *fact.given, *(share.part for share in fact.shares)],
        key=fact.member_keys,
        former_key=[former(key.name) for key in fact.member_keys],
        flags=flags_of("audit_key", ~_OF_LOOKUPS),
        first_key=execution.key,
        gone=gone,
    )


def _with_inferred(fact: FactTable, links: list[Link], judged: str) -> Sql:
    """Give rows the keys of the members that were inferred a moment ago."""
    aliases = [f"_{link.name}" for link in links]
    others = {column.name for column in fact.columns} - {
        link.surrogate_key for link in (*links, *fact.groups)
    }
    return template(
        "facts/take_inferred",
        rows=judged,
        kept=sorted(others - {"audit_key", "created_audit_key"}),
        policy=[lookup.applied for lookup in fact.lookups],
        former_key=[former(key.name) for key in fact.member_keys],
        list_id=[Grouping.list_id(link) for link in fact.groups],
        link_key=[link.surrogate_key for link in links],
        member=aliases,
        dimension=[link.target.table for link in links],
        dimension_key=[link.target.surrogate_key for link in links],
        matches=[
            sql(
                "fact.$applied = 'infer' AND all_of($member.$member_key = fact.$key)",
                applied=link.applied,
                member=alias,
                member_key=comparable(link.target.key),
                key=comparable(link.key),
            )
            for link, alias in zip(links, aliases, strict=True)
        ],
    )
