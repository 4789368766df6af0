"""Sorts a folder's files into sources, and reads them as a load would, but with no model to go by."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath

from lateetl_assets.drafting import paths as naming
from lateetl_assets.drafting.names import table_name, unused
from lateetl_assets.intake.batch import Batch, File, SourceColumn
from lateetl_assets.intake.formats.files import stage_files
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted, find, header_key
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import TEXT
from lateetl_assets.warehouse.sql import select, sql

_FIGURE = re.compile(r"-?\d[-\d.,/: TZ]*")
_YEAR = re.compile(r"(19|20)\d\d.*")
# The folder may be the project's own, with its code, its model and its warehouse.
_NOT_DATA = (".py", ".pyc", ".yaml", ".yml", ".toml", ".md", ".duckdb", ".wal", "")


@dataclass(frozen=True)
class Found:
    """A source, and its files' untyped rows."""

    name: str
    source: Source
    batches: list[Batch]
    # The files that needed its `encoding`.
    not_unicode: tuple[str, ...] = ()

    @property
    def paths(self) -> list[str]:
        return sorted(self.paths_by_key.values())

    @property
    def headers(self) -> list[str]:
        return [header for batch in self.batches for header in batch.headers]

    @cached_property
    def paths_by_key(self) -> dict[int, str]:
        return {key: path for batch in self.batches for key, path in batch.paths.items()}

    @cached_property
    def dates(self) -> list[datetime]:
        """Those in the paths, in order. With even one path that has no date, there are none."""
        dates = [date_in_path(path, self.source.date_format) for path in self.paths]
        return sorted(set(filter(None, dates))) if all(dates) else []

    def turn_of(self, path: str) -> int:
        date = date_in_path(path, self.source.date_format)
        return self.dates.index(date) if date and self.dates else 0

    @property
    def has_fixed_paths(self) -> bool:
        """With no date or number in a file's name, the next delivery can only take the same one."""
        return not any(char.isdigit() for path in self.paths for char in PurePosixPath(path).stem)

    def setting(self, **keys: object) -> "Found":
        return replace(self, source=self.source.model_copy(update=keys))

    def only(self, name: str, paths: Collection[str]) -> "Found":
        chosen = (
            (batch, [key for key, path in batch.paths.items() if path in paths]) for batch in self.batches
        )
        part = replace(self, name=name, batches=[batch.only(keys) for batch, keys in chosen if keys])
        return part.setting(encoding=None) if set(paths).isdisjoint(self.not_unicode) else part

    def feed(self, fields: Sequence[FeedField]) -> Feed:
        return Feed(self.name, self.name, self.source, "UTC", tuple(fields))


@dataclass
class Landing:
    space: Workspace
    folder: Path
    # Of the files that are not Unicode.
    encoding: str
    # Why each of these files is in no source.
    left_out: dict[str, str] = field(default_factory=dict)

    def sources(self) -> list[Found]:
        groups = defaultdict(list)
        for landed in list_landed(str(self.folder), "", Source(files=("*",))):
            path = PurePosixPath(landed.path)
            if path.suffix not in _NOT_DATA and path.parent.suffix != ".locks":
                groups[naming.family(landed.path)].append(landed.path)
        found = [each for family, paths in groups.items() for each in self._sources_in(family, paths)]
        taken: set[str] = set()
        return [self.located(replace(each, name=unused(table_name(each.name), taken))) for each in found]

    def _sources_in(self, family: str, paths: list[str]) -> Iterator[Found]:
        sheets = _sheets(self.folder / paths[0])
        for sheet in sheets if len(sheets) > 1 else [None]:
            found = self._read(Found(sheet or family, Source(sheet=sheet), []), paths)
            for each in _by_table(found):
                yield from self._reread(each)

    def _read(self, found: Found, paths: list[str], expected: Sequence[str] = ()) -> Found:
        collector = _Collector(self.space, found.feed([FeedField(name, TEXT, name) for name in expected]))
        stage_files(collector, [File(key, path, self.folder / path) for key, path in enumerate(paths)])

        def asking_for(setting: str) -> tuple[str, ...]:
            return tuple(
                paths[key] for key, reason in collector.refusals.items() if f"Set `{setting}" in reason
            )

        if not found.source.encoding and (foreign := asking_for("encoding")):
            return self._read(
                replace(found.setting(encoding=self.encoding), not_unicode=foreign), paths, expected
            )
        if not found.source.escape and asking_for("escape"):
            return self._read(found.setting(escape="backslash"), paths, expected)
        sheet = f", sheet {found.source.sheet}" if found.source.sheet else ""
        self.left_out |= {paths[key] + sheet: reason for key, reason in collector.refusals.items()}
        return replace(found, batches=[batch for batch in collector.batches if any(batch.headers)])

    def _reread(self, found: Found) -> Iterator[Found]:
        """Read again where the first reading shows that it began in the wrong place."""
        if not found.batches:
            return
        first = found.batches[0]
        if first.delimiter and any(_is_data(first.headers, header) for header in first.headers):
            header = tuple(f"column_{number}" for number in range(1, len(first.headers) + 1))
            found = self._read(found.setting(header=header), found.paths)
        elif wrapped := self._wrapped_keys(first):
            found = self._read(found, found.paths, wrapped[:1])
        if found.batches:
            yield found

    def _wrapped_keys(self, batch: Batch) -> list[str]:
        """The keys of the records in a JSON document such as {"count": 2, "orders": [...]}."""
        if not batch.is_spooled or batch.delimiter:
            return []
        top = sql(
            "SELECT _line, $name FROM $rows LIMIT 2", name=[c.name for c in batch.columns], rows=batch.rows
        )
        rows = self.space.rows(top)
        is_one_record = rows and all(line == 1 for line, *_ in rows)
        lists = [cell for cell in rows[0][1:] if str(cell).startswith('[{"')] if is_one_record else []
        first = json.loads(max(lists, key=len))[0] if lists else {}
        return [key for key, value in first.items() if not isinstance(value, dict)]

    def located(self, found: Found) -> Found:
        """Name the files as loosely as takes in no others."""
        for patterns in naming.patterns(found.paths):
            found = found.setting(files=tuple(dict.fromkeys(patterns)))
            taken = list_landed(str(self.folder), found.name, found.source)
            if sorted(each.path for each in taken) == found.paths:
                break
        return found.setting(date_format=naming.date_format(found.paths))


class _AnyHeaders(Wanted):
    def score(self, cells: Sequence[str]) -> int:
        """With no names to look for, the header is the first row with the most words."""
        return sum(any(map(str.isalpha, cell)) or bool(_YEAR.fullmatch(cell)) for cell in cells)


class _Collector(Staging):
    def __init__(self, space: Workspace, feed: Feed) -> None:
        super().__init__(space, feed)
        self.wanted = _AnyHeaders(feed)
        self.batches: list[Batch] = []

    def add(self, batch: Batch) -> None:
        given = [naming.attributes_in(path) for path in batch.paths.values()]
        for name in dict.fromkeys(name for each in given for name in each if not find(batch.columns, name)):
            column = SourceColumn(name, f"c{len(batch.columns)}")
            value = batch.by_delivery([each.get(name) for each in given])
            rows = select({column.name: value}, batch.rows, keep_all=True)
            batch = replace(batch, rows=rows, columns=(*batch.columns, column))
        self.batches.append(batch)


def _by_table(found: Found) -> Iterator[Found]:
    """Files whose names differ only by a date are of one table, however their headers drift."""
    by_stem = defaultdict(list)
    for path in found.paths:
        by_stem[naming.stem(path)].append(path)
    if _are_alike(found.batches, by_first_column=len(by_stem) > 1):
        yield found
        return
    for stem, paths in by_stem.items():
        part = found.only(stem or found.name, paths)
        if naming.date_format(paths) or part.dates or _are_alike(part.batches):
            yield part
        else:
            yield from (
                replace(part, name=PurePosixPath(min(each.paths.values())).stem, batches=[each])
                for each in part.batches
            )


def _sheets(file: Path) -> list[str]:
    if not file.suffix.lower().startswith(".xls"):
        return []
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        sheets = CalamineWorkbook.from_path(file).sheets_metadata
    except CalamineError:
        return []  # The reader says what is wrong with it.
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _are_alike(batches: Sequence[Batch], *, by_first_column: bool = False) -> bool:
    """Each shape is like the one before it. Two tables may share an address, but not their first column."""
    shapes = [[*map(header_key, batch.headers)] for batch in batches]
    return all(
        2 * len({*old} & {*new}) > min(len(old), len(new)) and not (by_first_column and old[0] not in new)
        for old, new in pairwise(shapes)
    )


def _is_data(row: Sequence[str], cell: str) -> bool:
    """A header may name years or months across the page, but starts with a word and has no other figures."""
    is_period = (
        _YEAR.fullmatch(cell) and cell != row[0] and sum(bool(_YEAR.fullmatch(each)) for each in row) > 1
    )
    return bool(_FIGURE.fullmatch(cell)) and not is_period
