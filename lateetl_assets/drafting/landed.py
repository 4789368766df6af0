"""Sorts a folder's files into sources, and reads them as a load would, but with no model to go by."""

import glob
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from lateetl_assets.drafting.names import table_name, unused
from lateetl_assets.intake.batch import Batch
from lateetl_assets.intake.formats.files import stage_files
from lateetl_assets.intake.formats.parquet import File
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import TEXT
from lateetl_assets.warehouse.sql import sql

_SERIAL = r"\d+(?:[-_.T ]\d+)*"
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

    @property
    def paths(self) -> list[str]:
        return sorted(path for batch in self.batches for path in batch.paths.values())

    @property
    def headers(self) -> list[str]:
        return [header for batch in self.batches for header in batch.headers]

    def feed(self, fields: Sequence[FeedField]) -> Feed:
        return Feed(self.name, self.name, self.source, "UTC", tuple(fields))


@dataclass
class Landing:
    space: Workspace
    folder: Path
    # Why each of these files is in no source.
    left_out: dict[str, str] = field(default_factory=dict)

    def sources(self) -> list[Found]:
        groups = defaultdict(list)
        for landed in list_landed(str(self.folder), "", Source(files=("*",))):
            path = PurePosixPath(landed.path)
            if path.suffix not in _NOT_DATA and path.parent.suffix != ".locks":
                groups[_family(landed.path)].append(landed.path)
        found = [each for family, paths in groups.items() for each in self._sources_in(family, paths)]
        taken: set[str] = set()
        return [self._located(replace(each, name=unused(table_name(each.name), taken))) for each in found]

    def _sources_in(self, family: str, paths: list[str]) -> Iterator[Found]:
        sheets = _sheets(self.folder / paths[0])
        for sheet in sheets if len(sheets) > 1 else [None]:
            found = self._read(Found(sheet or family, Source(sheet=sheet), []), paths)
            if _are_alike(found.batches):
                yield from self._reread(found)
                continue
            for path in found.paths:
                yield from self._reread(self._read(replace(found, name=PurePosixPath(path).stem), [path]))

    def _read(self, found: Found, paths: list[str], expected: Sequence[str] = ()) -> Found:
        collector = _Collector(self.space, found.feed([FeedField(name, TEXT, name) for name in expected]))
        stage_files(collector, [File(key, path, self.folder / path) for key, path in enumerate(paths)])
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
            found = self._read(
                replace(found, source=found.source.model_copy(update={"header": header})), found.paths
            )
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

    def _located(self, found: Found) -> Found:
        """Name the files as loosely as takes in no others, so that later deliveries are found too."""
        exact = [glob.escape(path) for path in found.paths]
        by_folder = [re.sub(r"/.*?(\.\w+)$", r"/**/*\1", path) for path in exact]
        by_serial = [re.sub(_SERIAL, "[0-9]*", path) for path in exact]
        by_whole_folder = [path.partition("/")[0] for path in exact]
        loose = [by_whole_folder, by_folder] * all("/" in path for path in exact)
        for patterns in ([], *loose, by_serial, exact):
            source = found.source.model_copy(update={"files": tuple(dict.fromkeys(patterns))})
            if [each.path for each in list_landed(str(self.folder), found.name, source)] == found.paths:
                break
        return replace(found, source=source)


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
        self.batches.append(batch)


def _family(path: str) -> str:
    """The folder, or else the name without its date or number."""
    first, is_in_folder, _ = path.partition("/")
    stem = PurePosixPath(first.removesuffix(".gz")).stem
    return first if is_in_folder else re.sub(_SERIAL, "", stem).strip("-_. ")


def _sheets(file: Path) -> list[str]:
    if not file.suffix.lower().startswith(".xls"):
        return []
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        sheets = CalamineWorkbook.from_path(file).sheets_metadata
    except CalamineError:
        return []  # The reader says what is wrong with it.
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


def _are_alike(batches: Sequence[Batch]) -> bool:
    shapes = [set(map(header_key, batch.headers)) for batch in batches]
    return not shapes or 2 * len(set.intersection(*shapes)) > min(map(len, shapes))


def _is_data(row: Sequence[str], cell: str) -> bool:
    """A header may name years or months across the page, but starts with a word and has no other figures."""
    is_period = (
        _YEAR.fullmatch(cell) and cell != row[0] and sum(bool(_YEAR.fullmatch(each)) for each in row) > 1
    )
    return bool(_FIGURE.fullmatch(cell)) and not is_period
