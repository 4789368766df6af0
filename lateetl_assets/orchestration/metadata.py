"""What Dagster shows about a table. Users' text goes in tables and text, which it never reads as Markdown."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg

from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.diff.restatements import restatements
from lateetl_assets.inspection.missing import MissingKeys
from lateetl_assets.inspection.queue import as_loaded
from lateetl_assets.inspection.wording import figure, without_values
from lateetl_assets.loading.results import TableResult
from lateetl_assets.model.address import without_credentials
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.schema.meanings import column_meanings
from lateetl_assets.schema.waiting import measures, queued_rows
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql
from lateetl_assets.words import counted

Metadata = dict[str, Any]

LISTED_ROWS = 20
LISTED_KEYS = 10
_LONGEST_CELL = 500
# A browser reads a larger whole number as the nearest float.
_LARGEST_EXACT = 2**53


def table_metadata(warehouse: Warehouse, table: StarTable, columns: Mapping[str, str]) -> Metadata:
    totals = warehouse.state.of(table.name).totals
    meanings = column_meanings(warehouse.star, table)
    described = [dg.TableColumn(name, kind, meanings.get(name) or None) for name, kind in columns.items()]
    return {
        "dagster/row_count": totals.get("active" if isinstance(table, FactTable) else "versions", 0),
        "dagster/column_schema": dg.TableSchema(described),
        **(_queue_metadata(as_loaded(warehouse), table.name) if totals.get("queued") else {}),
        **totals,
        **_tables(preview=_preview(warehouse, table, list(columns))),
    }


def load_metadata(result: TableResult) -> Metadata:
    return {
        "last_load_received": result.counts.get("rows_received", 0),
        "last_load_written": result.counts.get("rows_written", 0),
        **_tables(
            last_load_paths=[{"path": path} for path in result.paths[:LISTED_ROWS]],
            warnings=[{"warning": fit_to_keep(warning)} for warning in result.warnings[:LISTED_ROWS]],
        ),
    }


def restatement_metadata(warehouse: Warehouse, table: StarTable, after_key: int) -> Metadata:
    if not (isinstance(table, FactTable) and (found := restatements(warehouse, table, after_key))):
        return {}
    return {
        "restated_months": ", ".join(sorted({each.month for each in found})),
        "restatements": as_table([each.entry for each in found[:LISTED_ROWS]]),
    }


def as_table(rows: Sequence[Mapping[str, object]]) -> dg.TableMetadataValue:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return dg.MetadataValue.table(
        [dg.TableRecord({name: _cell(row.get(name)) for name in names}) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in names]),
    )


def fit_to_keep(message: str) -> str:
    """For a message that may quote a delivery, since `forget` cannot reach Dagster's event log."""
    return without_credentials(without_values(message))


@contextmanager
def readable_failures() -> Iterator[None]:
    """Show a failure that users can mend as its message alone."""
    try:
        yield
    except LateEtlError as error:
        raise dg.Failure(without_credentials(str(error))) from None


def _queue_metadata(warehouse: Warehouse, name: str) -> Metadata:
    """How much waits, and for which keys."""
    table = warehouse.star.tables[name]
    keys, query = (
        MissingKeys.of_queue(warehouse, table),
        "SELECT count(*), sum($measure) FROM $rows AS queued",
    )
    [(count, *sums)] = warehouse.engine.rows(sql(query, measure=measures(table), rows=queued_rows(table)))
    amounts = "".join(
        f", {name} {figure(total)}"
        for name, total in zip(measures(table), sums, strict=True)
        if total is not None
    )
    owed = ", ".join(f"{counted(count, 'key')} from {source}" for source, count in keys.by_source.items())
    return {
        "waiting": f"{counted(count, 'row')}{amounts}. Due: {owed}. waiting_{name} lists them all",
        "waiting_for": as_table(keys.foremost(LISTED_KEYS)),
    }


def _tables(**tables: Sequence[Mapping[str, object]]) -> Metadata:
    return {name: as_table(rows) for name, rows in tables.items() if rows}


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
