"""A read-only copy of the public tables, which readers can keep open without blocking a load."""

import re
import shutil
import stat
from pathlib import Path
from uuid import uuid4

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.errors import LateEtlError, UsageError, WarehouseError
from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import owned_names
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse

_DATABASE_SUFFIXES = (".duckdb", ".db", ".ddb")
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def publish(star: Star) -> Path:
    """Make the copy that the model's `publish` names, whether or not it is up to date."""
    if star.model.publish is None:
        raise UsageError(
            "the model has no `publish`. Name a .duckdb file there, or a folder for Parquet files"
        )
    with open_warehouse(star) as warehouse:
        if warehouse.is_new:
            raise UsageError("nothing has been loaded yet. Run `lateetl load`")
        return _publish(warehouse)


def publish_if_stale(warehouse: Warehouse) -> None:
    if warehouse.star.model.publish is not None:
        target = _target(warehouse.star)
        if not (target.exists() and warehouse.state.get("published") == _edition(warehouse)):
            _publish(warehouse)


def _publish(warehouse: Warehouse) -> Path:
    engine, target, applied = warehouse.engine, _target(warehouse.star), applied_star(warehouse)
    assert applied
    tables = [name for name in owned_names(applied) if not name.startswith("lateetl_")]
    try:
        _check_is_ours(target, warehouse)
        target.parent.mkdir(parents=True, exist_ok=True)
        write = _as_database if target.suffix in _DATABASE_SUFFIXES else _as_parquet
        write(engine, tables, target)
    except (OSError, WarehouseError) as error:
        raise LateEtlError(
            f"the warehouse is up to date, but {target} could not be published: {error}"
        ) from error
    with warehouse.transaction():
        warehouse.state.set("published", _edition(warehouse))
    return target


def _target(star: Star) -> Path:
    assert star.model.publish
    return star.folder / star.model.publish.expanduser()


def _edition(warehouse: Warehouse) -> list[object]:
    """Every execution that changes a row takes an audit key."""
    return [str(warehouse.star.model.publish), warehouse.state.highest_key(AUDIT)]


def _check_is_ours(target: Path, warehouse: Warehouse) -> None:
    """Publishing replaces the target, so a slip in its name must not cost the user a file."""
    if target.is_symlink():
        is_ours = target.readlink().name.startswith(f".{target.name}.")
    elif target.is_file():
        was_published = warehouse.state.get("published", [None])[0] == str(warehouse.star.model.publish)
        is_copy = was_published or not target.stat().st_mode & _WRITABLE
        is_ours = target.suffix in _DATABASE_SUFFIXES and is_copy and not warehouse.engine.is_kept_in(target)
    else:
        is_ours = not (target.exists() and any(target.iterdir()))
    if not is_ours:
        raise FileExistsError("something that lateetl did not publish is there. Move it, or change `publish`")


def _as_database(engine: Engine, tables: list[str], target: Path) -> None:
    draft = target.with_name(f".{target.name}.draft")
    engine.copy_to(draft, tables)
    _make_read_only(draft)
    draft.replace(target)


def _as_parquet(engine: Engine, tables: list[str], target: Path) -> None:
    """A folder cannot be replaced in one step, but a link to one can."""
    prefix = f".{target.name}."
    folder = target.with_name(f"{prefix}{uuid4().hex}")
    folder.mkdir()
    try:
        for table in tables:
            engine.export(table, file := folder / f"{table}.parquet")
            _make_read_only(file)
        (link := folder / "link").symlink_to(folder.name, target_is_directory=True)
        if target.is_dir() and not target.is_symlink():
            target.rmdir()
        link.replace(target)
    finally:
        current = target.readlink().name if target.is_symlink() else None
        for each in target.parent.iterdir():
            if re.fullmatch(f"{re.escape(prefix)}[0-9a-f]{{32}}", each.name) and each.name != current:
                shutil.rmtree(each)


def _make_read_only(file: Path) -> None:
    file.chmod(stat.S_IMODE(file.stat().st_mode) & ~_WRITABLE)
