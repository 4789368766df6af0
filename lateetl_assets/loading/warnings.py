"""What a load that succeeded still has to tell."""

from collections.abc import Iterator, Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import DATAFEED, SET_ASIDE, Ledger, Receipt
from lateetl_assets.intake.contract import Staged
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.sql import Hole, template, text
from lateetl_assets.words import counted

_NOTES_REMEMBERED = 100


def delivery_warnings(
    table: StarTable,
    feed: Feed,
    receipts: Sequence[Receipt],
    staged: Staged,
    ledger: Ledger,
    execution: Execution,
) -> Iterator[str]:
    told = execution.state.get(f"notes of {table.name}", [])
    for receipt in (each for each in receipts if each.status == "loaded"):
        path = ledger.datafeeds[receipt.datafeed_key].path
        for note in staged.notes.get(receipt.datafeed_key, []):
            if note not in told:
                told = [*told[-_NOTES_REMEMBERED:], note]
                yield f"{path}: {note}"
        if receipt.gone and feed.source.when_gone == "remove" and not table.is_snapshot:
            yield f"{path} no longer has {counted(receipt.gone)} that it had before, and they were removed"
    execution.state.set(f"notes of {table.name}", told)


def table_warnings(table: StarTable, before: dict[str, int], execution: Execution) -> Iterator[str]:
    if rejected := execution.counts["rows_rejected"]:
        holes: dict[str, Hole] = {"set_aside": SET_ASIDE, "datafeed": DATAFEED, "audit_key": execution.key}
        [(path, line, reason)] = execution.engine.rows(
            template("loading/first_reject", table=text(table.name), **holes)
        )
        first = f"{path}, line {line}: {reason}"
        yield f"rejected {counted(rejected)}, listed in rejects_{table.name}. The first is {first}"
    counts = execution.table_state.counts
    if (conflicts := counts.get("conflicts", 0) - before.get("conflicts", 0)) > 0:
        yield (
            f"{counted(conflicts)} replaced a different row of the same grain and version in the same file. "
            "If both are real, the grain is too coarse"
        )
    if circular := counts.get("_circular"):
        yield f"rejected {counted(circular)} that would close a circle, listed in rejects_{table.name}"
    if in_circles := counts.get("in_circles"):
        yield f"{counted(in_circles, 'member')} are above each other in a circle. `lateetl check` names them"
    if held_back := counts.get("held_back"):
        facts = counted(held_back, "active fact")
        yield f"a queued, discarded or rejected correction is held back from {facts}"
