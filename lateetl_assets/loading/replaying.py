"""Rows that were set aside go through the current model again, and keep their place in delivery order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress

from lateetl_assets.audit.absences import absences
from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS, SET_ASIDE, Ledger, Receipt
from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.contract import Delivery, Landed, Staged
from lateetl_assets.intake.formats.rejects import missing_from
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.values.fields import takes_path_date
from lateetl_assets.intake.values.headers import Wanted
from lateetl_assets.loading.moved_files import says_the_same
from lateetl_assets.loading.results import TableResult
from lateetl_assets.loading.revision import Revision, Rows
from lateetl_assets.loading.screen import Screen
from lateetl_assets.loading.stores import store_of
from lateetl_assets.loading.table_load import conclude
from lateetl_assets.loading.warnings import table_warnings
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Sql, sql, template, text

STATES = ("discarded", "rejected")


class Replay:
    """With no `states`, it does only what a change of model has left to do."""

    def __init__(
        self,
        table: StarTable,
        intake: Intake,
        ledger: Ledger,
        execution: Execution,
        states: Collection[str] = (),
    ) -> None:
        self._table, self._intake, self._ledger, self._execution = table, intake, ledger, execution
        self._states, self._is_due = states, execution.table_state.replay_before is not None

    def carry_out(self) -> TableResult:
        table, execution, state = self._table, self._execution, self._execution.table_state
        before, store = state.totals, store_of(table, execution)
        with ExitStack() as stack:
            self._stack, self._screen = stack, Screen(table, self._ledger, execution, stack)
            batches = []
            for feed in table.feeds:
                loaded = self._ledger.of_source(table.name, feed.source_name)
                files, snapshots = self._snapshots(feed, loaded)
                batches.append((feed, loaded, files, snapshots, self._set_aside(feed, loaded)))
            stack.enter_context(execution.warehouse.transaction())
            for feed, loaded, files, snapshots, set_aside in batches:
                arrivals, amendments = (
                    Rows.of(store, each) if each else None for each in (snapshots, set_aside)
                )
                doubted = [each.datafeed_key for each in loaded if state.is_doubted]
                revision = Revision(
                    store, feed, self._ledger, files, arrivals, (), amendments, doubted, False
                )
                revision.carry_out()
            if "discarded" in self._states and state.counts.get("discarded"):
                execution.counts["rows_replayed"] += store.reopen_discards()
            state.replay_before, state.is_doubted = None, False
            has_news = self._is_due or bool(execution.counts["rows_replayed"])
            if not conclude(table, self._ledger, execution, has_news=has_news):
                return TableResult(table.name)
            warnings = list(table_warnings(table, before, execution))
        return TableResult(table.name, "loaded", warnings=warnings, counts=dict(+execution.counts))

    def _snapshots(self, feed: Feed, loaded: list[Receipt]) -> tuple[list[Receipt], Staged | None]:
        """An unchanged row was not stored again, and under the new model it may have changed."""
        if not (self._is_due and self._table.is_snapshot):
            return [], None
        if not (found := still_there(feed, loaded, self._ledger, self._intake)):
            return [], None
        feed = self._screen.prepare(feed, is_replay=True)
        deliveries = [Delivery(key, landed, "") for key, landed in found.items()]
        staged = self._screen.apply(
            feed, self._stack.enter_context(self._intake.stage(feed, deliveries)), found
        )
        read = found.keys() - staged.refusals.keys()
        return ([each for each in loaded if each.datafeed_key in read], staged) if read else ([], None)

    def _set_aside(self, feed: Feed, loaded: list[Receipt]) -> Staged | None:
        """Those of a snapshot that is read anew too, since another snapshot may have repeated them."""
        wanted = Wanted(feed)
        # As a reject, a filtered row would no longer end its fact. One that cannot be read stays as it is.
        rows = [
            (key, line, path, raw)
            for key, line, path, raw, state in self._execution.engine.rows(self._replayable(feed))
            if state == "rejected" or not missing_from(wanted, path, raw)
        ]
        if not rows:
            return None
        self._execution.counts["rows_replayed"] += len(rows)
        feed, counts = self._screen.prepare(feed, is_replay=True), Counter(row[0] for row in rows)
        staged = self._stack.enter_context(self._intake.restage(feed, rows))
        partly = {each.datafeed_key for each in loaded if 0 < counts[each.datafeed_key] < each.received}
        staged = self._screen.apply(feed, staged, counts, partly)
        if staged.refusals or staged.rows is None:
            raise LateEtlError(f"the rows cannot be read again: {'; '.join(staged.refusals.values())}")
        return staged

    def _replayable(self, feed: Feed) -> Sql:
        is_chosen = sql(
            "($in_state OR audit_key < $before) AND NOT $stands",
            in_state=is_in("state", self._states),
            before=self._execution.table_state.replay_before or 0,
            stands=is_in("reason", self._screen.standing_reasons(feed)),
        )
        return template(
            "loading/replayable",
            set_aside=SET_ASIDE,
            datafeed=DATAFEED,
            receipts=RECEIPTS,
            absences=absences(self._table),
            table=text(self._table.name),
            source=text(feed.source_name),
            is_chosen=is_chosen,
            is_gone_explained=bool(
                feed.source.when_gone or self._table.is_snapshot or self._table.is_replaced
            ),
        )


def still_there(
    feed: Feed, receipts: Collection[Receipt], ledger: Ledger, intake: Intake
) -> Mapping[int, Landed]:
    """The deliveries that their source offers just as they were, wherever they lie now."""
    offers: dict[str, dict[str, Landed]] = defaultdict(dict)
    for landed in intake.offered(feed) if receipts else ():
        with suppress(Refusal):
            mark = intake.fingerprint(feed, landed)
            offers[mark.checksum][landed.path] = offers[mark.content][landed.path] = landed
    found: dict[int, Landed] = {}
    for each in (each for each in receipts if feed.source.is_files or not each.is_partial):
        file = ledger.datafeeds[each.datafeed_key]
        equal = offers[each.content or file.checksum]
        # Where a path's date is a default, one that it has gained would give other values.
        moved = (
            landed
            for path, landed in equal.items()
            if says_the_same(file.path, path, feed.source.date_format)
            and not (
                any(map(takes_path_date, feed.fields))
                and each.dated != date_in_path(path, feed.source.date_format)
            )
        )
        if offer := equal.get(file.path) or next(moved, None):
            found[file.key] = offer
    # A table is read once, as its last delivery.
    return found if feed.source.is_files else dict([*found.items()][-1:])
