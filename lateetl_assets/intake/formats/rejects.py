"""Rejected rows, from their stored `_raw`."""

from collections import defaultdict
from collections.abc import Iterable

from lateetl_assets.intake.formats.json_records import cells_of, decode
from lateetl_assets.intake.formats.spool import Record, Shape, Spool
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted
from lateetl_assets.intake.values.raw import SPELLING_KEY, TEXT_KEY, TYPED_KEY
from lateetl_assets.model.paths import columns_in_path

_STILL_MALFORMED = "the row is malformed in its file. Mend the file and deliver it again"


def missing_from(wanted: Wanted, path: str, raw: str) -> list[str]:
    """The columns that a feed needs, and that were not kept with a row."""
    return wanted.missing([*decode(raw), *columns_in_path(path)])


def stage_rejects(staging: Staging, rejects: Iterable[tuple[int, int, str, str]]) -> None:
    groups: dict[tuple[int, str, Shape], list[Record]] = defaultdict(list)
    for key, line, path, raw in rejects:
        values = decode(raw)
        written, spellings = values.pop(TEXT_KEY, ""), values.pop(SPELLING_KEY, {})
        cells, typed = cells_of(values.values())
        typed = spellings.pop(TYPED_KEY, typed)
        shape = Shape(tuple(values), remembered=tuple(spellings.items()))
        fault = _STILL_MALFORMED if written else ""
        groups[key, path, shape].append(Record(line, cells, typed, fault, written))
    spool = Spool(staging)
    for (key, path, shape), records in groups.items():
        spool.add(key, path, shape, records)
    spool.stage()
