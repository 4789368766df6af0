"""From a folder of files to the text of a model."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lateetl_assets.drafting.cadence import Cadence
from lateetl_assets.drafting.columns import Profile, profile
from lateetl_assets.drafting.landed import Landing
from lateetl_assets.drafting.names import singular
from lateetl_assets.drafting.outline import Outline
from lateetl_assets.drafting.writing import model_text
from lateetl_assets.errors import UsageError
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.warehouse.duckdb.engine import connect
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import sql, union_all

_ROWS_TOLD = 5


@dataclass(frozen=True)
class Draft:
    text: str
    outline: Outline
    # What could not be read, or was left out.
    warnings: list[str]


def draft(folder: Path, landing: str, encoding: str, choose_policies: Callable[[Outline], None]) -> Draft:
    """`landing` is how the model is to name the folder. `encoding` is for files that are not Unicode."""
    with closing(connect(None)) as connection, Workspace(connection) as space:
        files = Landing(space, folder, encoding)
        found = files.sources()
        headers = [header for each in found for header in each.headers]
        profiles = (profile(space, each, singular(each.name, headers)) for each in found)
        sources = [each for each in profiles if each.columns]
        if not sources:
            reasons = "".join(f"\n{path}: {reason}" for path, reason in files.left_out.items())
            raise UsageError(f"{folder} has no CSV, Excel, JSON or Parquet file that can be read{reasons}")
        outline = Outline(sources)
        choose_policies(outline)
        warnings = [f"Left out {path}: {reason}" for path, reason in files.left_out.items()]
        warnings += [warning for each in sources for warning in _warnings(each)]
        warnings += [
            f"{each.name} has no key, and each date seems to repeat its rows, which would then count again"
            for each in outline.facts.values()
            if not each.key and each.cadence is Cadence.EDITIONS
        ]
        return Draft(model_text(outline, landing), outline, warnings)


def _warnings(source: Profile) -> Iterator[str]:
    name, batches = source.found.name, [each for each in source.found.batches if each.has_faults]
    for header, reason in source.left_out.items():
        yield f"{name}: left out the column {header}, because {reason}"
    if encoding := source.found.source.encoding:
        sample = _first_outside_ascii(source)
        yield f"{name} is not Unicode. As {encoding} it reads {sample!r}. If that is wrong, use --encoding"
    if batches:
        faulty = "SELECT datafeed_key, _line, _fault FROM $rows AS batch WHERE _fault IS NOT NULL"
        first = "SELECT *, count(*) OVER () FROM $faulty AS faulty ORDER BY datafeed_key, _line LIMIT $shown"
        query = sql(
            first, faulty=union_all(sql(faulty, rows=each.rows) for each in batches), shown=_ROWS_TOLD
        )
        found = source.space.rows(query)
        for key, line, fault, _ in found:
            yield f"Could not read {source.found.paths_by_key[key]}, line {line}: {fault}"
        if found and (count := found[0][-1]) > len(found):
            yield f"{name}: {count:,} rows in all could not be read. A load lists them as rejects"


def _first_outside_ascii(source: Profile) -> str:
    keys = [key for key, path in source.found.paths_by_key.items() if path in source.found.not_unicode]
    rows = where(source.rows, "$is_listed", is_listed=is_in("datafeed_key", keys))
    query = "SELECT left(min($column) FILTER (WHERE strlen($column) > length($column)), 60) FROM $rows"
    [cells] = source.space.rows(sql(query, column=[each.name for each in source.columns], rows=rows))
    return next((each for each in (*cells, *source.found.headers) if each and not each.isascii()), "")
