"""Writing the published copies on demand. Every other operation ends by writing those that are stale."""

import logging
from pathlib import Path

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.model.star import Star
from lateetl_assets.publishing import copies
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse

log = logging.getLogger(__name__)


def publish(star: Star, run: Run, *, takes_over: bool = False) -> list[Path]:
    if not star.model.publish:
        raise UsageError(
            "the model has no `publish`. Name a .duckdb file there, or a folder for Parquet files"
        )
    with open_warehouse(star) as warehouse:
        if warehouse.is_new:
            raise UsageError("nothing has been loaded yet. Run `lateetl load`")
        if failed := run.failed_checks(warehouse, run.now):
            raise LateEtlError("\n".join(["nothing was published, because a check fails", *failed]))
        return copies.publish(warehouse, takes_over=takes_over)


def keep_copies_current(warehouse: Warehouse, *, is_held: bool) -> None:
    """Copies that failing checks hold back stay as they are, unless they have forgotten values."""
    try:
        if not is_held:
            copies.publish(warehouse, only_if_stale=True)
        elif warehouse.star.model.publish:
            log.warning("nothing is published until the checks pass")
    finally:
        copies.remove_recalled_copies(warehouse)
