"""A whole copy of the warehouse, made between loads."""

from pathlib import Path

from lateetl_assets.errors import UsageError
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.opening import open_warehouse


def backup(star: Star, target: Path) -> None:
    if target.exists():
        raise UsageError(f"{target} exists. A backup never replaces a file, so choose another name")
    # Opened as for a load, so that it waits its turn behind one.
    with open_warehouse(star) as warehouse:
        copier = warehouse.engine.copier()
        if warehouse.is_new:
            raise UsageError("nothing has been loaded yet. Run `lateetl load`")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.draft")
        copier.copy_to(draft)
        draft.replace(target)
