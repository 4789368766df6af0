"""Filling a new folder with Parquet files. Those that have not changed are links to the last folder's.

A fact is a folder of months, whose files are named after their content. So a reader that lists them just
before a publish reads that state or finds a file missing, and never reads a mixture.
"""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import xxhash

from lateetl_assets.publishing.digests import Parts
from lateetl_assets.warehouse.engine import Copier
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import select, sql

# For each table or month, by a digest of its content: the paths of its files, and their sizes.
CONTENTS = ".contents.json"
_MONTHS = Parts("date_key", 100)


class ParquetFolder:
    def __init__(self, copier: Copier, folder: Path, last: Path) -> None:
        self._copier, self._folder, self._last = copier, folder, last
        self._contents: dict[str, dict[str, int]] = {}
        self._last_contents: dict[str, dict[str, int]] = {}
        with suppress(OSError, ValueError):
            self._last_contents = json.loads((last / CONTENTS).read_bytes())

    def fill(self, tables: Iterable[str]) -> None:
        for table in tables:
            types = self._copier.column_types(sql("SELECT * FROM $table", table=table))
            is_dated = table.startswith(("fact_", "changes_")) and types.get("date_key") == "BIGINT"
            found = (_MONTHS if is_dated else Parts()).digests(self._copier, table, [*types]) or {"0": ""}
            digests = {
                int(part): xxhash.xxh3_64_hexdigest(repr((table, types, part, digest)).encode())
                for part, digest in found.items()
            }
            if changed := {part: digest for part, digest in digests.items() if not self._link(digest)}:
                (self._write_months if is_dated else self._write_whole)(table, changed)
        (self._folder / CONTENTS).write_text(json.dumps(self._contents), encoding="utf-8")

    def _link(self, digest: str) -> bool:
        """False if the last folder does not have these rows."""
        files = self._last_contents.get(digest, {})
        if not files or any(_size(self._last / name) != size for name, size in files.items()):
            return False
        for name in files:
            (file := self._folder / name).parent.mkdir(exist_ok=True)
            try:
                file.hardlink_to(self._last / name)
            except OSError:
                # Some file systems have no such links.
                shutil.copy2(self._last / name, file)
        self._contents[digest] = files
        return True

    def _write_whole(self, table: str, digests: dict[int, str]) -> None:
        self._copier.export(table, file := self._folder / f"{table}.parquet")
        self._note(digests[0], file)

    def _write_months(self, table: str, digests: dict[int, str]) -> None:
        """In one pass over the table, however many there are."""
        (months := self._folder / f"{table}.parquet").mkdir(exist_ok=True)
        rows = select({"_month": _MONTHS.number}, table, keep_all=True)
        draft = self._folder / "draft"
        self._copier.export(where(rows, "$is_due", is_due=is_in("_month", digests)), draft, by="_month")
        for month, digest in digests.items():
            stem = f"{month // 10000:04}-{month // 100 % 100:02}" if month else "undated"
            for number, file in enumerate(sorted(draft.glob(f"_month={month}/*"))):
                self._note(digest, file.rename(months / f"{stem}.{digest}{number}.parquet"))
        if not any(months.iterdir()):
            # An empty table needs a file for its columns.
            self._copier.export(table, file := months / f"empty.{digests[0]}.parquet")
            self._note(digests[0], file)
        shutil.rmtree(draft, ignore_errors=True)

    def _note(self, digest: str, file: Path) -> None:
        self._contents.setdefault(digest, {})[file.relative_to(self._folder).as_posix()] = file.stat().st_size


def _size(file: Path) -> int | None:
    return file.stat().st_size if file.is_file() else None
