"""The queued-record report, as plain data and as a CSV file for the source's owner."""

import csv
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from io import StringIO

from lateetl_assets.inspection.missing import MissingKeys
from lateetl_assets.inspection.selections import Entry, entries
from lateetl_assets.model.tables import StarTable
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.waiting import waiting
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import names_of, sql

# Those of every queue. Each measure adds one.
QUEUE_COLUMNS = ["reference", "missing_key", "queued_rows", "waiting_since"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def queue_report(warehouse: Warehouse, table: StarTable) -> list[Entry]:
    """The rows of `waiting_<table>`, with the keys that hold most rows first."""
    if not warehouse.state.of(table.name).counts.get("queued"):
        return []
    report = waiting(as_loaded(warehouse).star.tables[table.name])
    query = (
        "SELECT $column FROM $report AS r ORDER BY queued_rows DESC, waiting_since, reference, missing_key"
    )
    return entries(warehouse.engine, sql(query, column=names_of(report), report=report))


def missing_keys(warehouse: Warehouse, table: StarTable, limit: int) -> list[Entry]:
    """The keys that matter most. Each `waits_for` something by name, and is `due_from` a source."""
    if not warehouse.state.of(table.name).counts.get("queued"):
        return []
    warehouse = as_loaded(warehouse)
    return MissingKeys.of_queue(warehouse, warehouse.star.tables[table.name]).foremost(limit)


def queue_reports(warehouse: Warehouse, tables: Collection[str] | None = None) -> dict[str, list[Entry]]:
    """Of some tables or all, leaving out those with nothing queued."""
    reports = {table.name: queue_report(warehouse, table) for table in choose_tables(warehouse.star, tables)}
    return {name: report for name, report in reports.items() if report}


def as_loaded(warehouse: Warehouse) -> Warehouse:
    """The warehouse under the model of its last load, which its tables still follow."""
    return replace(warehouse, star=applied_star(warehouse) or warehouse.star)


def csv_text(reports: Mapping[str, Sequence[Entry]]) -> str:
    """Several tables' reports as one. A measure is empty on the rows of a table that lacks it."""
    lines = [{"table": table, **entry} for table, report in reports.items() for entry in report]
    columns = dict.fromkeys(["table", *QUEUE_COLUMNS, *(name for each in lines for name in each)])
    file = StringIO()
    writer = csv.DictWriter(file, [*columns])
    writer.writeheader()
    writer.writerows({name: _kept_as_text(value) for name, value in each.items()} for each in lines)
    return file.getvalue()


def _kept_as_text(value: object) -> object:
    """A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.

    >>> _kept_as_text("=1+1"), _kept_as_text("P1"), _kept_as_text(-5)
    ("'=1+1", 'P1', -5)
    """
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
