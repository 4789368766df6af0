"""Staged rows go to their places: the table's own rows or records, or the rows set aside."""

from dataclasses import dataclass

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import SET_ASIDE, SET_ASIDE_COLUMNS
from lateetl_assets.dimensions.groups import group_tables
from lateetl_assets.dimensions.records import as_records, record_columns
from lateetl_assets.facts.admit import admit, mark_rejected
from lateetl_assets.facts.entry_lists import entries_of, with_signatures
from lateetl_assets.intake.contract import Staged
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, sql, template, text


@dataclass
class Sorted:
    """Staged rows, readable by the warehouse's engine."""

    good: Sql
    # Rejected or filtered, or None if there are none.
    bad: Sql | None
    count_by_delivery: dict[int, int]


def sort_rows(table: StarTable, staged: Staged, execution: Execution) -> Sorted:
    assert staged.rows is not None
    engine, rows = execution.engine, staged.rows
    if isinstance(table, FactTable) and table.groups:
        rows = with_signatures(table, rows)
        _store_entry_lists(table, rows, execution)
    if staged.is_local:
        rows = engine.adopt(rows)
    else:
        # A table in the cluster may change between one reading and the next.
        rows = sql("SELECT * FROM $extract", extract=engine.work_table("extract", rows).name)
    counts = engine.rows(
        sql("SELECT datafeed_key, count(*) FROM $rows AS staged GROUP BY datafeed_key", rows=rows)
    )
    is_bad = sql("_rejection IS NOT NULL OR _is_filtered")
    if bad := engine.work_table("bad", where(rows, "$is_bad", is_bad=is_bad)):
        return Sorted(
            where(rows, "NOT $is_bad", is_bad=is_bad), sql("SELECT * FROM $bad", bad=bad.name), dict(counts)
        )
    return Sorted(rows, None, dict(counts))


def set_aside(table: StarTable, feed: Feed, bad: Sql, execution: Execution) -> None:
    rows = template("loading/set_aside", bad=bad, table=text(table.name), audit_key=execution.key)
    execution.engine.insert(SET_ASIDE, SET_ASIDE_COLUMNS, rows)
    if isinstance(table, FactTable):
        mark_rejected(table, feed.source_name, where(bad, "NOT _is_filtered"), execution)


def store(table: StarTable, feed: Feed, good: Sql, execution: Execution) -> None:
    if isinstance(table, FactTable):
        admit(table, feed.source_name, good, execution)
    else:
        execution.engine.insert(
            table.records, record_columns(table), as_records(table, feed, good, execution)
        )


def _store_entry_lists(fact: FactTable, signed: Sql, execution: Execution) -> None:
    for link in fact.groups:
        lists = link.target.entry_lists
        unseen = """
            SELECT * FROM $entries AS entry
            WHERE NOT EXISTS (SELECT 1 FROM $lists AS known WHERE known.signature = entry.signature)
        """
        entries = execution.engine.adopt(entries_of(link, signed))
        execution.engine.insert(
            lists, group_tables(link.target)[lists], sql(unseen, entries=entries, lists=lists)
        )
