"""The queued-record report, as plain data and as a CSV file for the source's owner."""

import csv
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from io import StringIO
from typing import Any

from sqlglot import exp

from lateetl_assets.model.lookups import HeaderLink
from lateetl_assets.model.tables import StarTable
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.waiting import waiting
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql

Entry = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def queue_report(
    warehouse: Warehouse, table: StarTable, limit: int | None = None, *, oldest_first: bool = False
) -> list[Entry]:
    """The rows of `waiting_<table>`, with the keys that hold most rows first."""
    if not warehouse.state.of(table.name).counts.get("queued"):
        return []
    report = waiting(as_loaded(warehouse).star.tables[table.name])
    ordered = sql(
        "SELECT * FROM $report AS r ORDER BY $age, queued_rows DESC, waiting_since, reference, missing_key",
        report=report,
        age=["waiting_since"] * oldest_first,
    )
    assert isinstance(report, exp.Query) and isinstance(ordered, exp.Query)
    rows = warehouse.engine.rows(ordered if limit is None else ordered.limit(limit))
    return [dict(zip(report.named_selects, row, strict=True)) for row in rows]


def missing_keys(
    warehouse: Warehouse, table: StarTable, limit: int | None = None, *, oldest_first: bool = False
) -> list[Entry]:
    """The report for people: each key `waits_for` something by name, and is `due_from` a source."""
    if not (report := queue_report(warehouse, table, limit, oldest_first=oldest_first)):
        return []
    lookups = {each.name: each for each in as_loaded(warehouse).star.tables[table.name].lookups}
    entries = []
    for entry in report:
        lookup = lookups.get(reference := entry.pop("reference"))
        waits_for = lookup.target.name if isinstance(lookup, HeaderLink) else reference
        entries.append(
            {"waits_for": waits_for, **entry, "due_from": sources_of(lookup.target if lookup else table)}
        )
    return entries


def sources_of(table: StarTable) -> str:
    return ", ".join(dict.fromkeys(feed.source_name for feed in table.feeds))


def queue_reports(warehouse: Warehouse, tables: Collection[str] | None = None) -> dict[str, list[Entry]]:
    """Of some tables or all, leaving out those with nothing queued."""
    # `status` imports this module, and must not wait for the whole loader.
    from lateetl_assets.operations.loader import choose_tables

    reports = {table.name: queue_report(warehouse, table) for table in choose_tables(warehouse.star, tables)}
    return {name: report for name, report in reports.items() if report}


def as_loaded(warehouse: Warehouse) -> Warehouse:
    """The warehouse under the model of its last load, which its tables still follow."""
    return replace(warehouse, star=applied_star(warehouse) or warehouse.star)


def csv_text(reports: Mapping[str, Sequence[Entry]]) -> str:
    """Several tables' reports as one. A measure is empty on the rows of a table that lacks it."""
    entries = [{"table": table, **entry} for table, report in reports.items() for entry in report]
    first = ["table", "reference", "missing_key", "queued_rows", "waiting_since"]
    file = StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys([*first, *(name for each in entries for name in each)])))
    writer.writeheader()
    writer.writerows({name: _kept_as_text(value) for name, value in each.items()} for each in entries)
    return file.getvalue()


def _kept_as_text(value: object) -> object:
    """A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first.

    >>> _kept_as_text("=1+1"), _kept_as_text("P1"), _kept_as_text(-5)
    ("'=1+1", 'P1', -5)
    """
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
