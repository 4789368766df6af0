"""The two kinds of copy. Each takes the old one's place in one step, so a reader sees one moment."""

import os
import re
import shutil
import stat
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.publishing.parquet import CONTENTS, ParquetFolder
from lateetl_assets.warehouse.engine import Copier

_DATABASE_SUFFIXES = (".duckdb", ".db", ".ddb")
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# Windows neither replaces nor removes a read-only file, and keeps links for privileged users.
ON_WINDOWS = os.name == "nt"


@dataclass(frozen=True)
class Copy(ABC):
    path: Path

    @staticmethod
    def at(path: Path) -> "Copy":
        return DatabaseCopy(path) if path.suffix in _DATABASE_SUFFIXES else ParquetCopy(path)

    @property
    def is_vacant(self) -> bool:
        return not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir()))

    @abstractmethod
    def looks_published(self, *, is_expected: bool) -> bool:
        """Publishing replaces what is there, so a slip in its name must not cost the user a file."""

    @abstractmethod
    def write(self, copier: Copier, tables: Sequence[str]) -> None: ...

    @abstractmethod
    def remove_drafts(self) -> None:
        """Remove what a run that was killed left beside the copy."""

    def remove(self) -> None:
        _remove(self.path)
        self.remove_drafts()


class DatabaseCopy(Copy):
    def looks_published(self, *, is_expected: bool) -> bool:
        # Some shared drives do not keep a file's mode.
        is_file = self.path.is_file() and not self.path.is_symlink()
        return is_file and (is_expected or not self.path.stat().st_mode & _WRITABLE)

    def write(self, copier: Copier, tables: Sequence[str]) -> None:
        self.remove_drafts()
        try:
            copier.copy_to(self._draft, tables)
            _make_read_only(self._draft)
            if self.path.exists():
                _unprotect(self.path)
            self._draft.replace(self.path)
        finally:
            self.remove_drafts()
            if ON_WINDOWS and self.path.is_file():
                _make_read_only(self.path)

    def remove_drafts(self) -> None:
        _remove(self._draft)
        _remove(self._draft.with_name(f"{self._draft.name}.wal"))

    @property
    def _draft(self) -> Path:
        return self.path.with_name(f".{self.path.name}.draft")


class ParquetCopy(Copy):
    """A folder cannot be replaced in one step, but a link to one can."""

    def looks_published(self, *, is_expected: bool) -> bool:
        if self.path.is_symlink():
            return self._is_own_folder(self.path.readlink())
        has_tables = (self.path / f"{AUDIT}.parquet").exists()
        files = (file for file in self.path.rglob("*") if file.name != CONTENTS)
        return is_expected and has_tables and all(file.suffix == ".parquet" for file in files)

    def write(self, copier: Copier, tables: Sequence[str]) -> None:
        folder = self._new_folder()
        folder.mkdir()
        try:
            ParquetFolder(copier, folder, self.path).fill(tables)
            for file in filter(Path.is_file, folder.rglob("*")):
                # A copy is as private as the warehouse, also in the files that it had before.
                shutil.copymode(copier.location, file)
                _make_read_only(file)
            if self.path.is_dir() and not self.path.is_symlink():
                self.path.rename(self._new_folder())
            if ON_WINDOWS:
                folder.rename(self.path)
            else:
                (link := folder / "link").symlink_to(folder.name, target_is_directory=True)
                link.replace(self.path)
        finally:
            self.remove_drafts()

    def remove_drafts(self) -> None:
        current = self.path.readlink().name if self.path.is_symlink() else None
        for each in self.path.parent.glob(".*"):
            if self._is_own_folder(each) and each.name != current:
                _remove(each)

    def _new_folder(self) -> Path:
        return self.path.with_name(f".{self.path.name}.{uuid4().hex}")

    def _is_own_folder(self, folder: Path) -> bool:
        return bool(re.fullmatch(rf"\.{re.escape(self.path.name)}\.[0-9a-f]{{32}}", folder.name))


def _make_read_only(file: Path) -> None:
    file.chmod(stat.S_IMODE(file.stat().st_mode) & ~_WRITABLE)


def _unprotect(file: Path) -> None:
    if ON_WINDOWS:
        file.chmod(file.stat().st_mode | stat.S_IWUSR)


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        for each in path.iterdir():
            _remove(each)
        path.rmdir()
    elif path.exists():
        _unprotect(path)
        path.unlink()
