"""What Dagster shows about a table. Users' text goes in tables and text, which it never reads as Markdown."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg

from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.queue import queue_report
from lateetl_assets.loading.results import TableResult
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql

Metadata = dict[str, Any]

LISTED_ROWS = 20
_LONGEST_CELL = 500
# A browser reads a larger whole number as the nearest float.
_LARGEST_EXACT = 2**53
_ADDRESS = re.compile(r"(?P<scheme>\w+://)(?:[^\s/@:]*:[^\s/]*@)?(?P<place>[^\s?]*)(?:\?\S*)?")


def table_metadata(
    warehouse: Warehouse, table: StarTable, result: TableResult, columns: Mapping[str, str]
) -> Metadata:
    rows = result.totals.get("active" if isinstance(table, FactTable) else "versions", 0)
    schema = dg.TableSchema([dg.TableColumn(name, kind) for name, kind in columns.items()])
    tables = {
        "preview": _preview(warehouse, table, list(columns)),
        "waiting_for": queue_report(warehouse, table, LISTED_ROWS),
        "last_load_paths": [{"path": path} for path in result.paths[:LISTED_ROWS]],
        "warnings": [{"warning": warning} for warning in result.warnings[:LISTED_ROWS]],
    }
    return {
        "dagster/row_count": rows,
        "dagster/column_schema": schema,
        **result.totals,
        "last_load_received": result.counts.get("rows_received", 0),
        "last_load_written": result.counts.get("rows_written", 0),
        **{name: as_table(listed) for name, listed in tables.items() if listed},
    }


def as_table(rows: Sequence[Mapping[str, object]]) -> dg.TableMetadataValue:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return dg.MetadataValue.table(
        [dg.TableRecord({name: _cell(row.get(name)) for name in names}) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in names]),
    )


def without_credentials(message: str) -> str:
    """
    >>> without_credentials("sftp://ann:s3cret@host/in and https://host/in?sig=s3cret could not be listed")
    'sftp://host/in and https://host/in could not be listed'
    """
    return _ADDRESS.sub(r"\g<scheme>\g<place>", message)


@contextmanager
def readable_failures() -> Iterator[None]:
    """Show a failure that users can mend as its message alone."""
    try:
        yield
    except LateEtlError as error:
        raise dg.Failure(without_credentials(str(error))) from None


def _preview(warehouse: Warehouse, table: StarTable, columns: list[str]) -> list[dict[str, object]]:
    if not (count := warehouse.star.model.automation.preview_rows):
        return []
    members_only = [] if isinstance(table, FactTable) else [table.surrogate_key]
    query = "SELECT $column FROM $table WHERE all_of($key > 0) LIMIT $count"
    rows = warehouse.engine.rows(sql(query, column=columns, table=table.table, key=members_only, count=count))
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _cell(value: object) -> str | int | float | bool | None:
    if value is None or (
        isinstance(value, int | float) and math.isfinite(value) and abs(value) < _LARGEST_EXACT
    ):
        return value
    text = without_credentials(str(value))
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
