"""A truncation among change events is a deletion of every grain that came before it in the log."""

from collections.abc import Sequence

from lateetl_assets.audit.absences import absences_that_matter
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import not_among, where
from lateetl_assets.warehouse.sql import Sql, Value, sql, union_all


def truncations(relations: Sequence[Value]) -> Sql:
    columns = "SELECT datafeed_key, _line, _log_position FROM $rows AS event WHERE _truncated"
    return union_all(sql(columns, rows=each) for each in relations)


def truncations_in_force(fact: FactTable, pending: Sequence[Value] = ()) -> Sql:
    withdrawn = where(absences_that_matter(fact), "is_withdrawn")
    return not_among(truncations([fact.rows, *pending]), POSITION, withdrawn)


def last_position(events: Sql) -> Sql:
    return sql("(SELECT max(_log_position) FROM $events AS event)", events=events)


def truncated(rows: Value, by: Sql) -> Sql:
    """The rows that come before one of these truncations. One with no place in the log is older than it."""
    return where(
        rows,
        "coalesce(_log_position, -1) < $last AND _truncated IS DISTINCT FROM true",
        last=last_position(by),
    )
