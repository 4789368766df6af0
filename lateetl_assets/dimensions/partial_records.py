"""The records of a partial dimension, each with all that is known of its member by then."""

from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.dimensions.log_order import in_log_order
from lateetl_assets.dimensions.merging import FAILURE, PASSES, hands_on, has_own, merged
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import POSITION, TAKEN_FLAGS
from lateetl_assets.model.merge import awaited, lacked
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, node, select, sql, template


def whole_records(dimension: DimensionTable, records: Value) -> Value:
    """`records` has all those of some members. One that the filter leaves out still hands its values on."""
    if dimension.follows_a_log:
        records = in_log_order(dimension, records)
    if (merge := dimension.merge) is None:
        return records
    declared, key = dimension.declared, comparable(dimension.key)
    names = [column.name for column in record_columns(dimension)]
    rows = where(records, "_state IN ('kept', 'filtered') AND _replaced_by IS NULL")
    gives = {name: hands_on(merge, name, "_is_deleted") for name in merge.names}
    order: list[Value] = ["_effective_at", *dimension.version_at, *POSITION]
    if declared.version_at and not declared.effective_at:
        marks = [*map(lacked, gives)]
        rows = template(
            "dimensions/outdated_cells",
            records=rows,
            key=key,
            version=declared.version_at,
            other=[name for name in names if name not in (*declared.version_at, *marks)],
            order=order,
            lacked=marks,
            gives=[*gives.values()],
            # Any higher version may have changed an input of a derived column.
            outdates=[gives[each.name] for each in merge.kept] + [True] * len(merge.derived),
        )
    own = flags_of("audit_key")
    rows = merged(merge, select({"_flags": own}, rows, keep_all=True), names, gives, key, order)
    is_deleted = node("_is_deleted")
    if (flag := declared.deleted) and flag in merge.names:
        handed_on = "CASE WHEN $own THEN _is_deleted ELSE coalesce($flag, false) END"
        is_deleted = sql(handed_on, own=has_own(flag), flag=flag)
    counting = where(
        rows, "_state = 'kept' AND ($is_deleted OR $passes)", is_deleted=is_deleted, passes=PASSES
    )
    has_failed = {Indicator.has_missing_value: sql("$failure IS NOT NULL", failure=FAILURE)}
    raised = flags(has_failed, sql("$own | $taken", own=own, taken=TAKEN_FLAGS))
    columns: dict[str, Value] = {name: name for name in names} | {
        "_is_deleted": is_deleted,
        "audit_key": sql("audit_key - $own + $all", own=own, all=raised),
    }
    originals = (each.name for each in dimension.of_type(0) if each.name in merge.names)
    return select(columns | {name: _original(name, dimension, is_deleted) for name in originals}, counting)


def _original(name: str, dimension: DimensionTable, is_deleted: Sql) -> Sql:
    """Type 0 keeps the first value that was given, which need not be in the first record."""
    first = """first_value($name) OVER (
        PARTITION BY $key ORDER BY $is_deleted, $awaited, _effective_at, $later DESC NULLS LAST
    )"""
    later = [*dimension.version_at, *POSITION]
    return sql(
        first,
        name=name,
        key=comparable(dimension.key),
        awaited=awaited(name),
        is_deleted=is_deleted,
        later=later,
    )
