"""How a file spells its numbers and dates: decided for a whole column, never row by row."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from lateetl_assets.intake.batch import Batch, Refusal
from lateetl_assets.intake.values.cells import Cells, trimmed
from lateetl_assets.intake.values.layers import Layers
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.paths import comes_first
from lateetl_assets.model.source import Source
from lateetl_assets.warehouse.sql import Sql, sql, text

# For numbers, the decimal mark. For dates, "day" or "month" (whichever comes first) or "serial".
# With None, a value is read only if every spelling gives it the same meaning.
Spelling = str | None

_CURRENCY = "[$€£¥₹]"


@dataclass(frozen=True)
class Clue:
    """The values of one column that point to one spelling."""

    count: int
    line: int
    value: str

    def __str__(self) -> str:
        return f"{self.value!r} on line {self.line}"


Clues = Mapping[str, Clue]


def declared(cells: Cells, source: Source) -> Spelling:
    return source.decimal if cells.type.is_number else comes_first(source.date_format)


def is_declared(cells: Cells, source: Source) -> bool:
    return bool(source.decimal if cells.type.is_number else source.date_format)


def doubted(columns: Sequence[Cells], plain: Collection[Cells], source: Source) -> list[Cells]:
    """The columns whose plain values may not mean what they seem to, as 1.234 beside 5,6."""
    numbers = [cells for cells in columns if cells.has_spelling and cells.type.is_number]
    times = [cells for cells in columns if cells.has_spelling and cells.type.is_time]
    may_have_commas = source.decimal == "," or (not source.decimal and any(c not in plain for c in numbers))
    # A plain whole number has no mark to mistake.
    fractions = [cells for cells in numbers if cells.type.kind != "integer"]
    return (fractions if may_have_commas else []) + (times if is_year_day_month(source.date_format) else [])


def is_year_day_month(date_format: str | None) -> bool:
    return bool(re.match(r"%Y\W?%d", date_format or ""))


def survey(space: Workspace, batch: Batch, columns: Sequence[Cells]) -> dict[int, dict[Cells, Clues]]:
    """Count the clues in each column of each file, in one pass."""
    found: dict[int, dict[Cells, dict[str, Clue]]] = {key: defaultdict(dict) for key in batch.paths}
    layers = Layers(batch.rows)
    pairs = [
        sql("{'place': $place, 'clue': $clue, 'written': $written}", place=place, clue=clue, written=written)
        for place, cells in enumerate(columns)
        for written in [layers.let("$text", text=cells.unless_empty(trimmed(cells.written())))]
        for clue in _clues(space, layers, batch, cells, written)
    ]
    query = """
        SELECT datafeed_key, seen.place, seen.clue, count(*), min(_line), arg_min(seen.written, _line)
        FROM (SELECT datafeed_key, _line, unnest($pairs) AS seen FROM layers WHERE $is_sound)
        WHERE seen.clue IS NOT NULL GROUP BY datafeed_key, seen.place, seen.clue
    """
    is_sound = sql("_fault IS NULL" if batch.has_faults else "TRUE")
    for key, place, clue, *seen in space.rows(
        layers.select(query, pairs=exp.Array(expressions=pairs), is_sound=is_sound)
    ):
        found[key][columns[place]][clue] = Clue(*seen)
    return {key: dict(clues) for key, clues in found.items()}


def _clues(space: Workspace, layers: Layers, batch: Batch, cells: Cells, written: str) -> list[Sql]:
    is_typed = batch.is_typed(cells.column)
    if cells.type.is_time:
        space.define("times")
        parts = layers.let("time_parts($written)", written=written)
        clue = "CASE WHEN NOT $is_typed THEN time_clue($written, $parts) END"
        return [sql(clue, is_typed=is_typed, written=written, parts=parts)]
    space.define("numbers")
    bare = layers.let(
        "CASE WHEN NOT $is_typed THEN bare_number($written) END", is_typed=is_typed, written=written
    )
    sign = "CASE WHEN $bare <> $written THEN nullif(regexp_extract($written, $signs), '') END"
    return [
        sql("number_clue($bare)", bare=bare),
        sql(sign, bare=bare, written=written, signs=text(_CURRENCY)),
    ]


def decide(file: Mapping[Cells, Clues], delimiter: str | None) -> dict[Cells, Spelling]:
    """Each column speaks for itself. One that cannot follows the file's other columns, if they agree."""
    spellings = {}
    for cells, clues in file.items():
        kin = [seen for other, seen in file.items() if other.type.is_time == cells.type.is_time]
        shown = {clue for seen in kin for clue in seen if clue in (".", ",", "day", "month")}
        agreed = shown.pop() if len(shown) == 1 else None
        if cells.type.is_time:
            spellings[cells] = _date_order(cells, clues, agreed, delimiter)
        else:
            spellings[cells] = _decimal_mark(cells, clues, agreed, delimiter)
    return spellings


def _decimal_mark(cells: Cells, clues: Clues, agreed: Spelling, delimiter: str | None) -> Spelling:
    column = f"the column {cells.column.header}"
    fix = 'Set `decimal: "."` or `decimal: ","` for the source'
    signs = [clue for sign, clue in sorted(clues.items()) if re.fullmatch(_CURRENCY, sign)]
    if len(signs) > 1:
        raise Refusal(f"{column} mixes currencies: {signs[0]} and {signs[1]}. Give the currency a column")
    point, comma, unsure = clues.get("."), clues.get(","), clues.get("either,") or clues.get("either.")
    if point and comma:
        if unsure:
            raise Refusal(f"{column} has both {point} and {comma}, so {unsure} is ambiguous. {fix}")
        return "," if comma.count > point.count else "."
    if point or comma:
        return "." if point else ","
    if not unsure or agreed or _is_point_by_custom(cells, clues, delimiter):
        return agreed or "."
    raise Refusal(f"{column} is ambiguous: {unsure} may have a decimal mark or a thousands mark. {fix}")


def _is_point_by_custom(cells: Cells, clues: Clues, delimiter: str | None) -> bool:
    """Commas between fields go with decimal points, and so do JSON and Parquet, which programs write."""
    if "either," in clues:
        has_no_room = cells.type.kind != "double" and cells.type.scale < 3
        return delimiter == "," and has_no_room and "either." not in clues
    return delimiter == "," or (delimiter is None and cells.type.kind != "integer")


def _date_order(cells: Cells, clues: Clues, agreed: Spelling, delimiter: str | None) -> Spelling:
    column = f"the column {cells.column.header}"
    fix = 'Set `date_format` for the source, such as "%d/%m/%Y" or "%m/%d/%Y"'
    if short := clues.get("short year"):
        example = 'such as "%d/%m/%y", "%m/%d/%y" or "%d-%b-%y"'
        raise Refusal(f"{column} is ambiguous: {short} has no century. Set `date_format`, {example}")
    day, month = clues.get("day"), clues.get("month")
    if day and month:
        raise Refusal(f"{column} has the day first in {day}, and the month first in {month}. {fix}")
    if day or month:
        return "day" if day else "month"
    if (unsure := clues.get("either/")) and not agreed:
        raise Refusal(f"{column} is ambiguous: {unsure} may have the day or the month first. {fix}")
    if unsure or "either." in clues:
        # Those who write dates with dots put the day first.
        return agreed if unsure else "day"
    # Only a sheet, or a CSV file saved from one, counts days from 1900.
    return "serial" if delimiter and set(clues) == {"serial"} else None
