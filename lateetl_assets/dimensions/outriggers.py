"""A dimension's references to other dimensions.

A record waits, or is discarded, by the same policies as a fact. A member gets a new version whenever the
member that it names does, so a fact reaches the version of its time through both joins.
"""

from collections.abc import Iterator

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.dimensions.members import changed_versions, infer_members, key_when_empty
from lateetl_assets.dimensions.merging import has_own
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.dimensions.waiting import earliest_expiry, policy_now
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.layout import POSITION
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import Sql, comparable, names_of, select, sql, template, text, union_all

_OF_REFERENCES = Indicator.has_unknown_member | Indicator.has_inferred_member


def release_records(dimension: DimensionTable, execution: Execution) -> None:
    """Decide again about some records. Those whose state changes get this execution's audit key."""
    judged = _judged(dimension, _records_that_load(dimension, execution), execution)
    if moved := execution.engine.work_table("released", where(judged, "_state <> _former_state")):
        identity = [*POSITION, *dimension.key]
        execution.engine.replace(dimension.records, record_columns(dimension), identity, moved.name)


def _records_that_load(dimension: DimensionTable, execution: Execution) -> Sql:
    """In a hierarchy, a record that is held back may hold back others, one level at a time.

    All are taken to load until shown otherwise, so those that name each other do not wait for each other.
    """
    loading = standing = where(dimension.records, "_state IN ('kept', 'queued') AND NOT _is_deleted")
    known = 0
    while _holding_hierarchies(dimension):
        failing = where(_judged(dimension, loading, execution), "_state <> 'kept'")
        if (held := execution.engine.work_table("held", failing)).rows == known:
            break
        loading, known = not_among(standing, POSITION, held.name), held.rows
    return loading


def _holding_hierarchies(dimension: DimensionTable) -> list[Link]:
    return [each for each in dimension.hierarchies.values() if each.may_queue or each.policy.may("discard")]


def _judged(dimension: DimensionTable, loading: Sql, execution: Execution) -> Sql:
    policies = [_policy(dimension, link, loading, execution) for link in dimension.links]
    verdict = template("dimensions/record_verdict", policy=policies)
    was_queued = sql("audit_key < $first_key", first_key=execution.key)
    stamp = sql(
        "$key + $flags",
        key=execution.key,
        flags=flags({Indicator.was_queued: was_queued}, flags_of("audit_key")),
    )
    decided = {each.name: each for each in record_columns(dimension)} | {
        "_state": verdict,
        "audit_key": stamp,
    }
    return select(decided | {"_former_state": "_state"}, _in_question(dimension, loading, execution))


def next_expiry(dimension: DimensionTable, execution: Execution) -> str | None:
    return earliest_expiry(dimension.records, dict.fromkeys(dimension.links, True), execution)


def follow_histories(dimension: DimensionTable, versions: Sql) -> Sql:
    for link in dimension.followed:
        versions = template(
            "dimensions/follow",
            versions=versions,
            kept=[name for name in names_of(versions) if name not in ("valid_from", "valid_to")],
            key=comparable(link.key),
            target=link.target.table,
            member_key=comparable(link.target.key),
        )
    return versions


def followers_of_changes(dimension: DimensionTable, execution: Execution) -> Iterator[Sql]:
    """The versions that name a member whose history may have changed."""
    for link in dimension.followed:
        if execution.has_changed(link.target.name):
            yield among(dimension.table, link.key, changed_versions(link.target, execution), link.target.key)


def holds_for_version(link: Link) -> Sql:
    """The join condition that picks `member`'s version for `version`."""
    if link.as_of is None:
        return sql("member.is_current")
    return sql("version.valid_from >= member.valid_from AND version.valid_from < member.valid_to")


def point_versions(dimension: DimensionTable, execution: Execution) -> int:
    """Set each version's references, and say how many moved."""
    moved = 0
    for link in dimension.links:
        if link.policy.may("infer"):
            naming = "$own > 0 AND NOT is_inferred AND valid_from < valid_to AND all_of($key IS NOT NULL)"
            versions = where(dimension.table, naming, own=dimension.surrogate_key, key=link.key)
            orphans = select({"datafeed_key": "source_datafeed_key"}, versions, keep_all=True)
            infer_members(link.target, orphans, link.key, execution)
        moved += execution.engine.run(
            template(
                "dimensions/point",
                dimension=dimension.table,
                surrogate_key=dimension.surrogate_key,
                link_key=link.surrogate_key,
                key=comparable(link.key),
                target=link.target.table,
                target_key=link.target.surrogate_key,
                member_key=comparable(link.target.key),
                holds=holds_for_version(link),
                may_infer=link.policy.may("infer"),
                when_empty=key_when_empty(link),
                own_flags=flags_of("updated_audit_key"),
                rekeyed=int(Indicator.was_rekeyed),
                first_key=execution.key,
            )
        )
    return moved + _flag_versions(dimension, execution)


def _flag_versions(dimension: DimensionTable, execution: Execution) -> int:
    links = dimension.links
    conditions = {
        Indicator.has_unknown_member: sql(
            "any_of(version.$key = -1)", key=[each.surrogate_key for each in links]
        ),
        Indicator.has_inferred_member: sql(
            "any_of($member.is_inferred)", member=[f"to_{each.name}" for each in links]
        ),
    }
    own_flags = sql("version.$flags", flags=flags_of("updated_audit_key", ~_OF_REFERENCES))
    return execution.engine.run(
        template(
            "dimensions/flag_versions",
            dimension=dimension.table,
            surrogate_key=dimension.surrogate_key,
            target=[link.target.table for link in links],
            member=[f"to_{link.name}" for link in links],
            target_key=[link.target.surrogate_key for link in links],
            link_key=[link.surrogate_key for link in links],
            flags=flags(conditions, own_flags),
            stored_flags=flags_of("updated_audit_key"),
            first_key=execution.key,
        )
    )


def _in_question(dimension: DimensionTable, loading: Sql, execution: Execution) -> Sql:
    """The queued records, and those whose member has ceased to be, as when its only record is retracted."""
    found = [where(dimension.records, "_state = 'queued'")]
    kept = where(dimension.records, "_state = 'kept'")
    for link in dimension.links:
        target = link.target
        if link in _holding_hierarchies(dimension):
            naming = where(kept, "all_of($key IS NOT NULL)", key=link.key)
            found.append(not_among(naming, link.key, loading, target.key))
        elif target is not dimension and execution.state.of(target.name).has_retired_versions:
            retired = where(changed_versions(target, execution), "valid_from = valid_to")
            lost = not_among(retired, target.key, _real_members(target))
            found.append(among(kept, link.key, lost, target.key))
    return sql("SELECT DISTINCT * FROM $found AS record", found=union_all(found))


def _real_members(dimension: DimensionTable) -> Sql:
    return where(dimension.table, "is_current AND NOT is_inferred")


def _policy(dimension: DimensionTable, link: Link, loading: Sql, execution: Execution) -> Sql:
    """A partial record that lacks the key leaves the reference as it is."""
    lackable = dimension.merge.names if dimension.merge else ()
    given = [has_own(part.name) for part in link.key if part.name in lackable]
    return template(
        "dimensions/record_policy",
        key=comparable(link.key),
        # A reference to the dimension itself finds the members of the records that are loading.
        members=loading if link.target is dimension else _real_members(link.target),
        member_key=comparable(link.target.key),
        when_empty=sql("CASE WHEN all_of($given) THEN $it END", given=given, it=text(link.when_empty)),
        policy=policy_now(link, execution),
    )
