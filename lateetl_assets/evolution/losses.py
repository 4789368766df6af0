"""What a change of model would lose, counted before anything changes."""

from collections.abc import Iterator
from contextlib import ExitStack

from lateetl_assets.audit.absences import absences
from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import SET_ASIDE, Ledger
from lateetl_assets.evolution.backfill import Backfill
from lateetl_assets.evolution.diff import TableChange
from lateetl_assets.evolution.readings import Reading
from lateetl_assets.intake.formats.rejects import missing_from
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.values.headers import Wanted
from lateetl_assets.intake.values.raw import BLANK_RAW
from lateetl_assets.loading.landing import landing_of
from lateetl_assets.loading.replaying import still_there
from lateetl_assets.loading.stores import store_of
from lateetl_assets.loading.succession import keys_of, of_deliveries
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import sql, text, union_all
from lateetl_assets.words import counted, some_of


def out_of_reach(change: TableChange, warehouse: Warehouse) -> list[str]:
    """The stored rows to which a changed formula, `from` or filter cannot be applied."""
    needs_files = any(each.out_of_reach or each.rounded_otherwise for each in change.readings)
    if not (change.needs_backfill and (needs_files or change.needed_of_deletions)):
        return []
    intake = Intake(warehouse.engine, landing_of(warehouse))
    with ExitStack() as stack:
        backfill = Backfill(change, _reader(warehouse), intake, stack)
        with warehouse.engine.transaction():
            found = [*backfill.out_of_reach()]
    return [
        f"for {counted(count)}, what {what} needs is neither stored nor in a file" for count, what in found
    ]


def beyond_files(change: TableChange, warehouse: Warehouse) -> Iterator[str]:
    """The stored rows that cannot follow the model, whatever files are there."""
    for reading in change.readings if change.state.received else ():
        # Another sheet has other rows. With none named, only one had the declared columns.
        if (sheet := reading.old.source.sheet) not in (None, reading.new.source.sheet):
            yield f"the rows so far from {reading.new.source_name} are those of the sheet {sheet!r}"
        if reading.has_other_filter and (lacks := _lacks_of_filtered(change.new, reading, warehouse)):
            names = " and ".join(sorted({name for lack in lacks for name in lack}))
            yield f"for {counted(len(lacks))} that the filter left out, {names} was not kept"


def _lacks_of_filtered(table: StarTable, reading: Reading, warehouse: Warehouse) -> list[list[str]]:
    ledger, wanted = Ledger(warehouse.engine), Wanted(reading.new)
    own = of_deliveries(SET_ASIDE, keys_of(ledger.of_source(reading.old.table, reading.old.source_name)))
    if reading.new.source.url:
        # Only the columns in use were copied. The next load reads whatever the database still has.
        kept = where(absences(table), "is_gone AND NOT $it", it=table.removes_gone_rows(reading.new))
        own = among(own, POSITION, kept)
    filtered = """
        SELECT datafeed_key, raw FROM $own AS bad
        WHERE table_name = $table AND state = 'discarded' AND raw <> $blank
    """
    rows = warehouse.engine.rows(sql(filtered, own=own, table=text(reading.old.table), blank=text(BLANK_RAW)))
    return [lack for key, raw in rows if (lack := missing_from(wanted, ledger.datafeeds[key].path, raw))]


def lost_values(change: TableChange, warehouse: Warehouse) -> Iterator[str]:
    stored = store_of(change.old, _reader(warehouse)).as_given(change.old.stored)
    for column in change.removed:
        if count := warehouse.engine.count(where(stored, "$column IS NOT NULL", column=column)):
            yield f"lose the {column.declared_name} of {counted(count)}"


def lost_with(old: StarTable, new: StarTable | None, warehouse: Warehouse) -> Iterator[str]:
    """What a table that is dropped, and perhaps loaded again, does not get back."""
    ledger, intake = Ledger(warehouse.engine), Intake(warehouse.engine, landing_of(warehouse))
    loaded, store = ledger.receipts(old.name, "loaded"), store_of(old, _reader(warehouse))
    there = {key for feed in (new.feeds if new else ()) for key in still_there(feed, loaded, ledger, intake)}
    # A series' last file still has the earlier rows that are not absent from it.
    last = {each.series: each.datafeed_key for each in loaded if not each.is_partial}
    missing = [each for each in loaded if each.datafeed_key not in there]
    carried = keys_of([each for each in missing if last.get(each.series) in there])
    lost = [
        store.positions(keys_of(missing) - carried),
        among(store.positions(carried), POSITION, absences(old)),
    ]
    counting = """
        SELECT datafeed_key, count(DISTINCT _line) FROM $lost AS line
        WHERE _line <> 0 GROUP BY datafeed_key ORDER BY datafeed_key
    """
    if counts := warehouse.engine.rows(sql(counting, lost=union_all(lost))):
        paths = [*dict.fromkeys(ledger.datafeeds[key].path for key, _ in counts)]
        total = counted(sum(count for _, count in counts))
        which = f" that no file has any more, from {some_of(paths, len(paths))}" if new else ""
        yield f"lose {total}{which}"
    if keys := warehouse.state.of(old.name).counts.get("versions"):
        yield f"lose {counted(keys, 'surrogate key')}"


def _reader(warehouse: Warehouse) -> Execution:
    return Execution(warehouse, Run("plan"), "", "model")
