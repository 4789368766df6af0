"""Discarded and rejected rows go through the current model again, and keep their place in delivery order."""

from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import DATAFEED, GONE, SET_ASIDE, Ledger
from lateetl_assets.dimensions.records import as_records
from lateetl_assets.dimensions.snapshots import amend_snapshot
from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Staged
from lateetl_assets.loading.receiving import rejected_among, stored_snapshots
from lateetl_assets.loading.results import LoadResult, TableResult
from lateetl_assets.loading.screen import Screen
from lateetl_assets.loading.storing import Sorted, set_aside, sort_rows, store
from lateetl_assets.loading.table_load import conclude
from lateetl_assets.loading.warnings import table_warnings
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import POSITION, DimensionTable, FactTable, StarTable
from lateetl_assets.operations.loader import Loader, choose_tables, loader_for
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, template, text, union_all

STATES = ("discarded", "rejected")


def replay(
    star: Star,
    *,
    tables: Collection[str] | None = None,
    states: Collection[str] = STATES,
    run: Run | None = None,
) -> LoadResult:
    chosen = choose_tables(star, tables)
    with open_warehouse(star) as warehouse:
        return replay_tables(loader_for(warehouse, run or Run("replay")), chosen, states)


def replay_tables(
    loader: Loader, tables: Collection[StarTable], states: Collection[str] = STATES
) -> LoadResult:
    loader.begin_work()
    results = {table.name: loader.attempt(table, partial(_replay, loader, states)) for table in tables}
    return loader.finish(LoadResult(loader.run.id, results))


def _replay(loader: Loader, states: Collection[str], table: StarTable) -> TableResult:
    execution, engine = loader.execution(table), loader.warehouse.engine
    before = execution.table_state.totals
    with ExitStack() as stack:
        screen = Screen(table, loader.ledger, execution, stack)
        batches = [
            (feed, *_restage(feed, rejects, loader, screen, stack))
            for feed in table.feeds
            if (rejects := engine.rows(_set_aside_rows(table, feed, states, screen.standing_reasons(feed))))
        ]
        stack.enter_context(loader.warehouse.transaction())
        for feed, staged, counts in batches:
            _retype(table, feed, staged, counts, loader.ledger, execution)
        has_discards = "discarded" in states and bool(execution.table_state.counts.get("discarded"))
        also = _reopen_discards(table, execution) if has_discards else []
        if not conclude(table, loader.ledger, execution, also, has_news=bool(batches) or has_discards):
            return TableResult(table.name)
        warnings = list(table_warnings(table, before, execution))
    return TableResult(table.name, "loaded", warnings=warnings, counts=dict(+execution.counts))


def _restage(
    feed: Feed, rejects: list[Row], loader: Loader, screen: Screen, stack: ExitStack
) -> tuple[Staged, Counter[int]]:
    """Gives the rows, and how many of each delivery there were."""
    feed, counts = screen.prepare(feed, is_replay=True), Counter(row[0] for row in rejects)
    staged = stack.enter_context(loader.intake.restage(feed, rejects))
    loaded = loader.ledger.receipts(feed.table, "loaded")
    partly = {each.datafeed_key for each in loaded if counts[each.datafeed_key] < each.received}
    return screen.apply(feed, staged, counts, partly & counts.keys()), counts


def _set_aside_rows(table: StarTable, feed: Feed, states: Collection[str], standing: Collection[str]) -> Sql:
    return template(
        "operations/replayable",
        set_aside=SET_ASIDE,
        datafeed=DATAFEED,
        gone=GONE,
        table=text(table.name),
        source=text(feed.source_name),
        is_chosen=sql(
            "$chosen AND NOT $stands", chosen=is_in("state", states), stands=is_in("reason", standing)
        ),
    )


def _retype(
    table: StarTable,
    feed: Feed,
    staged: Staged,
    former_counts: Counter[int],
    ledger: Ledger,
    execution: Execution,
) -> None:
    if staged.refusals or staged.rows is None:
        raise LateEtlError(f"the rows cannot be read again: {'; '.join(staged.refusals.values())}")
    engine, rows = execution.engine, sort_rows(table, staged, execution)
    position = {column.name: column for column in POSITION}
    replayed = union_all(
        select(position | {"table_name": text(table.name)}, each) for each in (rows.good, rows.bad) if each
    )
    engine.delete(SET_ASIDE, ["table_name", *POSITION], replayed)
    if isinstance(table, FactTable):
        engine.delete(table.rows, POSITION, replayed)
    if rows.bad is not None:
        set_aside(table, feed, rows.bad, execution)
    if isinstance(table, DimensionTable) and table.declared.snapshot:
        _amend_snapshots(table, feed, rows, ledger, execution)
    else:
        store(table, feed, rows.good, execution)
    # A row of wide values counted once while it was rejected, and now counts once for each value.
    growth = Counter(rows.count_by_delivery) - former_counts
    grown = [each for each in ledger.receipts(table.name, "loaded") if each.datafeed_key in growth]
    ledger.write_receipts(
        table.name, [replace(each, received=each.received + growth[each.datafeed_key]) for each in grown]
    )
    execution.counts["rows_replayed"] += former_counts.total()


def _amend_snapshots(
    dimension: DimensionTable, feed: Feed, rows: Sorted, ledger: Ledger, execution: Execution
) -> None:
    snapshots = stored_snapshots(dimension, ledger)
    for snapshot in sorted(snapshots[key] for key in rows.count_by_delivery):
        own = where(rows.good, "datafeed_key = $key", key=snapshot.datafeed_key)
        records = as_records(dimension, feed, own, execution)
        rejected = rejected_among(rows, snapshot.datafeed_key)
        amend_snapshot(dimension, snapshot, list(snapshots.values()), records, rejected, execution)


def _reopen_discards(table: StarTable, execution: Execution) -> list[Value]:
    """A replayed row is judged as if it had just come, so its wait starts again too."""
    stored, state = table.stored, "pending" if isinstance(table, FactTable) else "queued"
    reopening = "UPDATE $stored SET _state = $state, _received_at = $now WHERE _state = 'discarded'"
    statement = sql(reopening, stored=stored, state=text(state), now=execution.run.now)
    execution.counts["rows_replayed"] += execution.engine.run(statement)
    return [where(stored, "_state = 'pending'")] if isinstance(table, FactTable) else []
