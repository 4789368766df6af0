"""Going back to a backup. What was forgotten or retracted since stays so."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from lateetl_assets.audit.execution import Run
from lateetl_assets.audit.ledger import SNAPSHOTS, DeliveryRow, Ledger, Receipt
from lateetl_assets.errors import LateEtlError, UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.operations.forget import carry_out
from lateetl_assets.operations.forgetting.subjects import FORGOTTEN, Request, requests
from lateetl_assets.operations.loader import loader_for
from lateetl_assets.operations.retract import take_back
from lateetl_assets.publishing.labels import ERASURE, PLACES
from lateetl_assets.publishing.lineage import Lineage
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.restoring import put_in_place


def restore(star: Star, backup: Path, *, undo_retractions: bool = False) -> Path | None:
    """Gives where the former warehouse is kept, if there was one."""
    return put_in_place(star, backup, partial(_prepare, backup, undo_retractions))


def _prepare(backup: Path, undo_retractions: bool, draft: Star, former: Warehouse | None) -> None:
    try:
        with open_warehouse(draft) as restored:
            if (applied := applied_star(restored)) is None:
                raise UsageError(f"{backup} is no backup of a warehouse. A published copy lacks the records")
            # Copying reads every block, and so finds any damage.
            restored.engine.purge(())
            is_same = former is not None and Lineage.of(former).first_run == Lineage.of(restored).first_run
            places, known = restored.state.get(PLACES, []), requests(restored.state)
            # The draft is in another place, from which no copy would look like its own.
            _set(restored, {PLACES: []})
    except WarehouseError as error:
        raise WarehouseError(f"nothing was changed, because {backup} cannot be read: {error}") from error
    carried: dict[str, object] = {PLACES: places}
    if former and is_same:
        since = [each for each in requests(former.state) if each not in known]
        unpublished = replace(applied, model=applied.model.model_copy(update={"publish": ()}))
        if not undo_retractions:
            _retract_again(unpublished, Ledger(former.engine))
        _forget_again(unpublished, since)
        carried = {
            PLACES: sorted({*places, *former.state.get(PLACES, [])}),
            ERASURE: former.state.get(ERASURE),
            FORGOTTEN: [*map(asdict, (*known, *since))],
        }
    with open_warehouse(draft) as restored:
        _set(restored, carried)


def _retract_again(star: Star, former: Ledger) -> None:
    if not (due := [each for each in former.all_receipts() if each.status == "retracted"]):
        return
    with open_warehouse(star) as restored:
        loader = loader_for(restored, Run("retract"))
        with restored.transaction():
            loaded = _note_retracted(due, former, loader.ledger)
        if loaded and (failure := take_back(loader, loaded).failure):
            raise LateEtlError(f"nothing was changed, because {failure}")


def _note_retracted(receipts: list[Receipt], former: Ledger, ledger: Ledger) -> set[int]:
    """Keep these deliveries from being loaded. Gives the keys of those that the backup has loaded already."""
    loaded = set()
    for receipt in sorted(receipts, key=lambda each: each.datafeed_key):
        delivery = former.datafeeds[receipt.datafeed_key]
        key = _key_for(delivery, ledger)
        taken = ledger.receipts(receipt.table_name, "loaded", "retracted")
        if own := [each for each in taken if each.datafeed_key == key]:
            loaded |= {key for each in own if each.status == "loaded"}
            continue
        # The next file at its path must follow those that the backup has from there.
        earlier = [each.series for each in taken if each.home == receipt.home]
        series = SNAPSHOTS if receipt.series == SNAPSHOTS else earlier[-1] if earlier else key
        noted = replace(receipt, datafeed_key=key, series=series, edition=key, extended_key=None, audit_key=0)
        ledger.write_receipts(receipt.table_name, [noted])
    return loaded


def _key_for(delivery: DeliveryRow, ledger: Ledger) -> int:
    """Since the backup it may have moved, and after an earlier restore its key may be another's."""
    of_run = [each for each in ledger.datafeeds.values() if each.run_id == delivery.run_id]
    same = [each for each in of_run if each.key == delivery.key] or [
        each for each in of_run if replace(each, key=delivery.key) == delivery
    ]
    if same:
        return same[0].key
    key = max(delivery.key, max(ledger.datafeeds, default=0) + 1)
    ledger.write_datafeeds([replace(delivery, key=key)])
    return key


def _forget_again(star: Star, due: list[Request]) -> None:
    for request in due:
        # The backup may be older than the member.
        with suppress(UsageError):
            if failure := carry_out(star, request, Run("forget")).failure:
                raise LateEtlError(f"nothing was changed, because {failure}")


def _set(warehouse: Warehouse, values: dict[str, object]) -> None:
    with warehouse.transaction():
        for name, value in values.items():
            warehouse.state.set(name, value)
