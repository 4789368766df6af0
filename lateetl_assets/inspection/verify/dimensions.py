"""The rules for dimensions: keys, special members, intervals, bridges and references to other dimensions."""

from collections.abc import Iterator

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.dimensions.calendar import CALENDAR
from lateetl_assets.dimensions.hierarchies import places
from lateetl_assets.dimensions.members import key_when_empty, spelled_key
from lateetl_assets.dimensions.outriggers import holds_for_version
from lateetl_assets.dimensions.partial_records import whole_records
from lateetl_assets.dimensions.time import BEGINNING, END, within_history
from lateetl_assets.inspection.status import behind
from lateetl_assets.inspection.verify.aliases import chains_rule
from lateetl_assets.inspection.verify.rules import Rule, finds_one, is_seen, offences, unique_keys
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, sql, template
from lateetl_assets.warehouse.state import State


def shared_rules() -> Iterator[Rule]:
    for table, key in {AUDIT: "audit_key", DATAFEED: "datafeed_key", CALENDAR: "date_key"}.items():
        yield unique_keys(table, table, key)
    yield _special_members(CALENDAR, CALENDAR, "date_key")


def dimension_rules(dimension: DimensionTable, warehouse: Warehouse) -> Iterator[Rule]:
    name, table, key = dimension.name, dimension.table, dimension.surrogate_key
    yield unique_keys(name, table, key)
    is_blank = sql("all_of($part IS NULL) AND NOT is_inferred AND is_current", part=dimension.key)
    yield _special_members(name, table, key, is_blank)
    yield from interval_rules(dimension)
    for stamp in ("created_audit_key", "updated_audit_key"):
        yield finds_one(name, table, table, stamp, AUDIT, "audit_key")
    delivered = where(table, "$key > 0", key=key)
    yield finds_one(name, table, delivered, "source_datafeed_key", DATAFEED, "datafeed_key")
    for link in dimension.links:
        yield finds_one(name, table, table, link.surrogate_key, link.target.table, link.target.surrogate_key)
    if dimension.has_profiles:
        yield from _profile_rules(dimension)
    if dimension in warehouse.star.grouped:
        yield from _bridge_rules(dimension)
    if not warehouse.state.of(name).needs_rebuild:
        yield _records_rule(dimension)
        yield _values_rule(dimension)
        yield from _outrigger_rules(dimension, warehouse.state)
        yield from _hierarchy_rules(dimension)
        if isinstance(dimension, AliasTable):
            yield chains_rule(dimension)


def _special_members(owner: str, table: str, key: str, is_blank: Value = True) -> Rule:
    lacking = template("inspection/lacking_special", table=table, key=key, is_blank=is_blank)
    return Rule(owner, "special_members", f"special members of {table} that are missing or altered", lacking)


def _versions(dimension: DimensionTable) -> Sql:
    """A version that a correction made redundant has shrunk to nothing, and is left out."""
    is_live = "$key > 0 AND NOT coalesce(valid_from = valid_to, false)"
    return where(dimension.table, is_live, key=dimension.surrogate_key)


def _broken_intervals(dimension: DimensionTable, spans: Value) -> Sql:
    return template(
        "inspection/broken_intervals",
        spans=spans,
        key=comparable(dimension.key),
        member=spelled_key(dimension.key),
        beginning=BEGINNING,
        end=END,
    )


def interval_rules(dimension: DimensionTable) -> Iterator[Rule]:
    broken = _broken_intervals(dimension, _versions(dimension))
    yield Rule(
        dimension.name, "intervals", "versions at a gap or an overlap in their member's history", broken
    )
    is_wrong = "$key > 0 AND is_current IS DISTINCT FROM (valid_to = $end AND valid_from < valid_to)"
    wrong = offences(
        dimension.table, spelled_key(dimension.key), is_wrong, key=dimension.surrogate_key, end=END
    )
    yield Rule(dimension.name, "current", "versions whose is_current disagrees with their interval", wrong)
    if dimension.has_profiles:
        broken = _broken_intervals(dimension, dimension.profile_spans)
        yield Rule(
            dimension.name, "intervals", "profiles at a gap or an overlap in their member's history", broken
        )


def _records_rule(dimension: DimensionTable) -> Rule:
    strays = template(
        "inspection/unfounded_members",
        records=whole_records(dimension, dimension.records),
        versions=_versions(dimension),
        key=comparable(dimension.key),
        part=dimension.key,
        member=spelled_key(dimension.key),
    )
    problem = "members that have records but no real version, or the reverse"
    return Rule(dimension.name, "members", problem, strays)


def _values_rule(dimension: DimensionTable) -> Rule:
    strays = template(
        "inspection/unfounded_values",
        records=whole_records(dimension, dimension.records),
        versions=_versions(dimension),
        key=comparable(dimension.key),
        part=dimension.key,
        tracked=dimension.tracked,
        follows=bool(dimension.followed),
        overwritten=dimension.of_type(1, 3),
        time=within_history("_effective_at"),
        beginning=BEGINNING,
        member=spelled_key(dimension.key),
    )
    return Rule(dimension.name, "attributes", "versions with values that no record gave them", strays)


def _profile_rules(dimension: DimensionTable) -> Iterator[Rule]:
    name, profiles, key = dimension.name, dimension.profiles, dimension.profile_key
    yield unique_keys(name, profiles, key)
    yield _special_members(name, profiles, key)
    if dimension.of_type(5):
        yield finds_one(name, dimension.table, dimension.table, key, profiles, key)


def _bridge_rules(dimension: DimensionTable) -> Iterator[Rule]:
    name, bridge, key = dimension.name, dimension.bridge, dimension.surrogate_key
    yield finds_one(name, bridge, bridge, key, dimension.table, key)
    uneven = template("inspection/uneven_groups", bridge=bridge, group_key=dimension.group_key)
    yield Rule(name, "weights", f"groups in {bridge} whose weights do not add up to 1", uneven)


def _hierarchy_rules(dimension: DimensionTable) -> Iterator[Rule]:
    name, table, key = dimension.name, dimension.table, dimension.surrogate_key
    spelled = spelled_key(dimension.key)
    for bridge, link in dimension.hierarchies.items():
        yield from (finds_one(name, bridge, bridge, each, table, key) for each in (key, "ancestor_key"))
        wrong = template(
            "inspection/wrong_ancestors",
            places=places(link),
            key=key,
            bridge=bridge,
            dimension=table,
            spelled=spelled,
        )
        yield Rule(name, "ancestors", f"rows that {bridge} lacks, or should not have", wrong)


def _outrigger_rules(dimension: DimensionTable, state: State) -> Iterator[Rule]:
    real = where(_versions(dimension), "NOT is_inferred")
    member = spelled_key(dimension.key)
    for link in dimension.links:
        astray = template(
            "inspection/wrong_outrigger",
            versions=real,
            spelled=member,
            holds=holds_for_version(link),
            target=link.target.table,
            target_key=link.target.surrogate_key,
            member_key=comparable(link.target.key),
            key=comparable(link.key),
            link_key=link.surrogate_key,
            may_infer=link.policy.may("infer"),
            when_empty=key_when_empty(link),
            is_seen=is_seen(dimension, link, state, "updated_audit_key"),
            is_caught_up=link.target.name not in behind(dimension, state),
        )
        yield Rule(dimension.name, "outriggers", f"versions that point to the wrong {link.name}", astray)
    if dimension.links and not behind(dimension, state):
        yield _idle_queue_rule(dimension)


def _idle_queue_rule(dimension: DimensionTable) -> Rule:
    lacking = """
        all_of(suspect.$key IS NOT NULL) AND NOT EXISTS (
            SELECT 1 FROM $target AS member
            WHERE member.is_current AND NOT member.is_inferred AND all_of(member.$member_key = suspect.$key)
        )
    """
    lacks = [
        sql(
            lacking,
            target=link.target.table,
            member_key=comparable(link.target.key),
            key=comparable(link.key),
        )
        for link in dimension.links
    ]
    is_idle = "_state = 'queued' AND NOT any_of($lacks)"
    idle = offences(dimension.records, spelled_key(dimension.key), is_idle, lacks=lacks)
    return Rule(dimension.name, "arrivals", "queued records that wait for nothing", idle)
