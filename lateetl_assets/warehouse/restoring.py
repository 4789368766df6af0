"""Putting another file in a DuckDB warehouse's place, even if the warehouse is damaged or has gone."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lateetl_assets.errors import UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.duckdb import file as files
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.opening import Warehouse

log = logging.getLogger(__name__)

# Takes the model as placed in the new file, and the warehouse that it replaces, if that can be read.
Preparation = Callable[[Star, Warehouse | None], None]


def put_in_place(star: Star, backup: Path, prepare: Preparation) -> Path | None:
    """Whole or not at all. Gives where the former warehouse is kept, if there was one."""
    if not isinstance(star.model.warehouse, Path):
        raise UsageError("restore replaces a DuckDB file. On Trino, restore the catalog and its storage")
    path = files.warehouse_path(star)
    if not backup.is_file() or (path.exists() and backup.samefile(path)):
        raise UsageError(f"{backup} is not a backup. Name a file that `lateetl backup` wrote")
    with files.turn_to_write(star), _draft(path) as draft:
        for source, target in zip(files.with_log(backup), files.with_log(draft), strict=True):
            if source.exists():
                shutil.copyfile(source, target)
        with _as_it_is(star) as former:
            prepare(star.kept_in(draft), former)
        shutil.copymode(path if path.exists() else backup, draft)
        draft.chmod(draft.stat().st_mode | 0o200)
        kept = _set_aside(path)
        draft.replace(path)
    return kept


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    folder = files.drafts_folder(path)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder / "backup.duckdb"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _as_it_is(star: Star) -> Iterator[Warehouse | None]:
    """It is opened for writing, which waits for other programs to let go of it."""
    with ExitStack() as stack:
        former = None
        try:
            if files.warehouse_path(star).exists():
                engine = stack.enter_context(
                    closing(DuckDBEngine(files.wait_and_connect(star, read_only=False)))
                )
                former = Warehouse.on(star, engine)
        except files.HeldByAnother:
            raise
        except WarehouseError as error:
            log.warning("%s. Any `forget` or `retract` since the backup must be made again", error)
        yield former if former and not former.is_new else None


def _set_aside(path: Path) -> Path | None:
    kept, is_there = files.replaced_path(path), path.exists()
    for file, place in zip(files.with_log(path), files.with_log(kept), strict=True):
        if is_there:
            place.unlink(missing_ok=True)
        if is_there and file.exists():
            file.replace(place)
        # A log that stayed would be replayed into the new file.
        file.unlink(missing_ok=True)
    return kept if is_there else None
