"""The quality indicators of dim_audit.

An audit key is its execution's first key plus the sum of the row's indicators. A load therefore
stamps each row by arithmetic, with no join, and lists the combinations that occurred afterwards.
"""

from collections.abc import Mapping
from enum import IntFlag, auto

from lateetl_assets.warehouse.sql import Sql, Value, node, sql

KEYS_PER_EXECUTION = 10_000


class Indicator(IntFlag):
    """The values are stored in audit keys: add at the end, and never reorder."""

    is_out_of_bounds = auto()
    has_missing_value = auto()
    is_adjusted = auto()
    is_allocated = auto()
    has_unknown_member = auto()
    has_inferred_member = auto()
    was_queued = auto()
    was_rekeyed = auto()
    has_defaulted_date = auto()
    failed_expectation = auto()


# Those that a row has as it is delivered, before anything is looked up for it.
OF_DELIVERY = (
    Indicator.is_out_of_bounds
    | Indicator.has_missing_value
    | Indicator.is_adjusted
    | Indicator.has_defaulted_date
    | Indicator.failed_expectation
)


def flags(conditions: Mapping[Indicator, Value], start: Value = 0) -> Sql:
    """The indicators in `start`, and those whose condition is true, as one number."""
    total = node(start)
    for indicator, condition in conditions.items():
        term = "$total | CASE WHEN $condition THEN $bit ELSE 0 END"
        total = sql(term, total=total, condition=condition, bit=int(indicator))
    return total


def flags_of(audit_key: Value, among: Indicator = ~Indicator(0)) -> Sql:  # noqa: B008
    return sql("($key % $stride) & $mask", key=audit_key, stride=KEYS_PER_EXECUTION, mask=int(among))


def restamped(audit_key: Value, execution_key: int) -> Sql:
    """An audit key of another execution, with the same indicators."""
    return sql("$key + $stamp % $stride", key=execution_key, stamp=audit_key, stride=KEYS_PER_EXECUTION)
