"""One table's load. It commits whole or not at all."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import SET_ASIDE, Ledger, Receipt
from lateetl_assets.dimensions.waiting import is_overdue
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.loading.discovery import Inbox
from lateetl_assets.loading.receiving import receive
from lateetl_assets.loading.results import TableResult
from lateetl_assets.loading.screen import Screen
from lateetl_assets.loading.stores import store_of
from lateetl_assets.loading.warnings import delivery_warnings, table_warnings
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.sql import template, text


class ChangedWhileRead(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


def has_upkeep(table: StarTable, execution: Execution) -> bool:
    """Whether the table has work to do even with nothing delivered."""
    state = execution.table_state
    is_behind = any(execution.has_changed(each.name) for each in table.inputs)
    return is_behind or state.needs_rebuild or is_overdue(state.next_expiry, execution.run.now)


def load_table(
    table: StarTable, inbox: Inbox, intake: Intake, ledger: Ledger, execution: Execution
) -> TableResult:
    result, before = TableResult(table.name), execution.table_state.totals
    if not _has_work(table, inbox, ledger, execution):
        return result
    with ExitStack() as stack:
        screen = Screen(table, ledger, execution, stack)
        batches = [
            (feed, new, _stage(feed, new, inbox, intake, screen, stack)) for feed, new in inbox.deliveries
        ]
        stack.enter_context(execution.warehouse.transaction())
        ledger.write_datafeeds([*inbox.datafeeds.values()])
        ledger.write_receipts(table.name, [*inbox.refreshed.values()])
        screen.record()
        result.warnings += screen.warnings()
        receipts: list[Receipt] = []
        for feed, deliveries, staged in batches:
            due = [inbox.receipts[each.datafeed_key] for each in deliveries]
            received = receive(store_of(table, execution), feed, due, staged, ledger)
            result.warnings += delivery_warnings(table, feed, received, staged, ledger, execution)
            receipts += received
        loaded = [each for each in receipts if each.status == "loaded"]
        has_news = _file_refusals(table, receipts, inbox, ledger) or bool(loaded)
        for each in (*inbox.refreshed.values(), *loaded):
            if each.status == "loaded" and each.datafeed_key in inbox.bookmarks:
                execution.table_state.bookmarks[each.source] = inbox.bookmarks[each.datafeed_key]
        result.paths = [ledger.datafeeds[each.datafeed_key].path for each in loaded]
        execution.counts["rows_received"] = sum(each.received for each in loaded)
        if conclude(table, ledger, execution, has_news=has_news):
            result.status = "loaded"
            result.warnings += table_warnings(table, before, execution)
        _check_files_held_still(inbox, intake)
    return result


def conclude(table: StarTable, ledger: Ledger, execution: Execution, *, has_news: bool = True) -> bool:
    """Work out what the changes to the received rows touch, and audit the execution if it did anything."""
    state = execution.table_state
    if has_news:
        _count_ledger(table, ledger, execution)
    if has_news or execution.touched or execution.pending or has_upkeep(table, execution):
        store_of(table, execution).update()
    state.refusals = ledger.refusals(table.name)
    if had_work := has_news or state.changed_key == execution.key:
        state.loaded_at = execution.run.now.isoformat()
        execution.record()
    execution.table_state = replace(state, seen_key=execution.key, needs_rebuild=False, failure=None)
    execution.state.put(table.name, execution.table_state)
    return had_work


def _stage(
    feed: Feed, deliveries: Sequence[Delivery], inbox: Inbox, intake: Intake, screen: Screen, stack: ExitStack
) -> Staged:
    faults = {
        each.datafeed_key: fault for each in deliveries if (fault := inbox.unreadable.get(each.datafeed_key))
    }
    readable = [each for each in deliveries if each.datafeed_key not in faults]
    feed = screen.prepare(feed)
    staged = stack.enter_context(intake.stage(feed, readable)) if readable else Staged(None)
    staged = screen.apply(feed, staged, [each.datafeed_key for each in readable])
    staged.refusals |= faults
    return staged


def _has_work(table: StarTable, inbox: Inbox, ledger: Ledger, execution: Execution) -> bool:
    if execution.table_state.failure:
        # The files that made it fail may be among those that are not taken now.
        return bool(inbox.deliveries or not inbox.left_for_later)
    is_noted = inbox.datafeeds or inbox.refreshed or _lapsed(table, inbox, ledger)
    return bool(inbox.deliveries or is_noted or has_upkeep(table, execution))


def _lapsed(table: StarTable, inbox: Inbox, ledger: Ledger) -> set[int]:
    """The refusals that end with this load, unless it repeats them."""
    refused = (each.datafeed_key for each in ledger.receipts(table.name, "refused"))
    return {key for key in refused if ledger.datafeeds[key].path not in inbox.left_for_later}


def _file_refusals(table: StarTable, receipts: Sequence[Receipt], inbox: Inbox, ledger: Ledger) -> bool:
    """Say whether there was news. A file that is refused again for the same reason is none."""
    standing = {each.datafeed_key: each.refusal for each in ledger.receipts(table.name, "refused")}
    news = [each for each in receipts if each.refusal and each.refusal != standing.get(each.datafeed_key)]
    withdrawn = _lapsed(table, inbox, ledger) - {each.datafeed_key for each in receipts}
    ledger.write_receipts(table.name, news, withdrawn=sorted(withdrawn))
    return bool(news)


def _check_files_held_still(inbox: Inbox, intake: Intake) -> None:
    for feed, deliveries in inbox.deliveries:
        read = [each for each in deliveries if each.datafeed_key not in inbox.unreadable]
        if changed := intake.changed(feed, read):
            raise ChangedWhileRead([each.landed.path for each in changed])


def _count_ledger(table: StarTable, ledger: Ledger, execution: Execution) -> None:
    state, loaded = execution.table_state, ledger.receipts(table.name, "loaded")
    state.received = sum(each.received for each in loaded)
    state.repeated = sum(each.repeated for each in loaded)
    query = template(
        "loading/count_set_aside", set_aside=SET_ASIDE, table=text(table.name), audit_key=execution.key
    )
    [(state.rejected, state.filtered, execution.counts["rows_rejected"])] = execution.engine.rows(query)
