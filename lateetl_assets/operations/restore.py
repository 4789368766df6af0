"""Going back to a backup. Members that were forgotten since stay forgotten."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.operations.forget import carry_out
from lateetl_assets.operations.forgetting.subjects import FORGOTTEN, Request, requests
from lateetl_assets.publishing.labels import ERASURE, PLACES
from lateetl_assets.publishing.lineage import Lineage
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.warehouse.restoring import put_in_place


def restore(star: Star, backup: Path) -> Path | None:
    """Gives where the former warehouse is kept, if there was one."""
    return put_in_place(star, backup, partial(_prepare, backup))


def _prepare(backup: Path, draft: Star, former: Warehouse | None) -> None:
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
        _forget_again(applied, since)
        carried = {
            PLACES: sorted({*places, *former.state.get(PLACES, [])}),
            ERASURE: former.state.get(ERASURE),
            FORGOTTEN: [*map(asdict, (*known, *since))],
        }
    with open_warehouse(draft) as restored:
        _set(restored, carried)


def _forget_again(star: Star, due: list[Request]) -> None:
    unpublished = replace(star, model=star.model.model_copy(update={"publish": ()}))
    for request in due:
        # The backup may be older than the member.
        with suppress(UsageError):
            if failure := carry_out(unpublished, request, Run("forget")).failure:
                raise LateEtlError(f"nothing was changed, because {failure}")


def _set(warehouse: Warehouse, values: dict[str, object]) -> None:
    with warehouse.transaction():
        for name, value in values.items():
            warehouse.state.set(name, value)
