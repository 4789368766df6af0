"""Change events as a member's records: in the order of the log, whatever times they state."""

from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.model.change_events import LOG_POSITION, TRUNCATED
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, template

_OF_TRUNCATION = (
    "datafeed_key",
    "_line",
    TRUNCATED.name,
    LOG_POSITION.name,
    "_effective_at",
    "_is_deleted",
    "_state",
    "audit_key",
)


def in_log_order(dimension: DimensionTable, records: Value) -> Sql:
    """`records` has all those of some members. Each also gets a deletion for a truncation that ended it."""
    names = [each.name for each in record_columns(dimension)]
    return template(
        "dimensions/log_order",
        records=records,
        truncations=where(dimension.records, "_truncated AND _state = 'kept'"),
        key=comparable(dimension.key),
        of_member=[name for name in names if name not in _OF_TRUNCATION],
        of_truncation=_OF_TRUNCATION,
        untimed=[name for name in names if name != "_effective_at"],
    )


def has_truncation(dimension: DimensionTable, keys: Value, engine: Engine) -> bool:
    """Whether these keys are of records that include a truncation, which is news for every member."""
    return engine.has_rows(where(keys, "all_of($part IS NULL)", part=dimension.key))
