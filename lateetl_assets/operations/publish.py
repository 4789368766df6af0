"""Writing the published copies on demand. Every other operation ends by writing those that are stale."""

import logging
from datetime import datetime
from pathlib import Path

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.star import Star
from lateetl_assets.publishing import copies
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse

log = logging.getLogger(__name__)


def publish(
    star: Star, run: Run, *, as_of: datetime | None = None, to: Path | None = None, takes_over: bool = False
) -> list[str]:
    """Write the model's copies, or the state `as_of` a time `to` a path. Gives where they are."""
    if as_of and to:
        return _publish_earlier(star, as_of, to, takes_over=takes_over)
    if as_of or to:
        raise UsageError("an earlier state needs both its time (--as-of) and a path of its own (--to)")
    if not star.model.publish:
        raise UsageError(
            "the model has no `publish`. Name a .duckdb file there, a folder for Parquet files, "
            "or the url and schema of a PostgreSQL database"
        )
    with open_warehouse(star) as warehouse:
        require_fit_to_publish(warehouse, run)
        return copies.publish(warehouse, star.model.publish, takes_over=takes_over)


def _publish_earlier(star: Star, as_of: datetime, to: Path, *, takes_over: bool) -> list[str]:
    """Today's checks say nothing of an earlier state, so they do not hold it back."""
    with open_warehouse(star) as warehouse:
        state = EarlierState.at(warehouse, as_of)
        return copies.publish_earlier(warehouse, state, to.expanduser().absolute(), takes_over=takes_over)


def require_fit_to_publish(warehouse: Warehouse, run: Run) -> None:
    if warehouse.is_new:
        raise UsageError("nothing has been loaded yet. Run `lateetl load`")
    if failed := run.failed_checks(warehouse, run.now):
        raise LateEtlError("\n".join(["nothing was published, because a check fails", *failed]))


def keep_copies_current(warehouse: Warehouse, result: LoadResult) -> None:
    """Copies that failing checks hold back stay as they are, unless they have forgotten values."""
    declared = warehouse.star.model.publish
    try:
        if not result.failed_checks:
            copies.publish(
                warehouse,
                declared,
                only_if_stale=True,
                on_written=lambda each: result.published.append(str(each)),
            )
        elif declared:
            log.warning("nothing is published until the checks pass")
    finally:
        copies.remove_recalled_copies(warehouse)
