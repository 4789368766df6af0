"""`_raw`: a row's source values as JSON, with all that it takes to read them again without the file."""

import json
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from lateetl_assets.intake.batch import LACKED, Batch, SourceColumn
from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.spelling import Spelling
from lateetl_assets.model.types import TEXT
from lateetl_assets.warehouse.sql import Sql, Value, node, sql, text

# A malformed row, as it was written.
TEXT_KEY = "_text"
# By header, how the file spelled a column's numbers or dates, where that was not the plain way.
SPELLING_KEY = "_spelling"
# Among those, a 1 for each value that has no spelling. As JSON, a date or a long number looks like text.
TYPED_KEY = ""
# It was set aside when no file had it any more, so these are its stored values and not its text.
STORED_KEY = "_as_stored"
# What is left of a row that names a forgotten member. As a malformed row it can never load.
BLANK_RAW = json.dumps({TEXT_KEY: "-"}, separators=(",", ":"))


def raw_values(batch: Batch, spellings: Mapping[Cells, Spelling]) -> Sql:
    keys = dict(zip(batch.columns, _distinct_keys(batch.columns), strict=True))
    pairs = [(key, _json_value(batch, column)) for column, key in keys.items()]
    spelled = {keys[cells.column]: spelling for cells, spelling in spellings.items() if spelling}
    notes = [(key, text(spelling)) for key, spelling in {**(batch.remembered or {}), **spelled}.items()]
    if notes := notes + [(TYPED_KEY, marks) for marks in _typed_marks(batch)]:
        pairs.append((SPELLING_KEY, _json_object(notes)))
    raw = _json_object(pairs)
    if batch.has_lacked_cells:
        # A patch removes the keys that it sets to null. No column has the empty key.
        lacked = [
            sql("if($lacks, $key, '')", lacks=batch.lacks(each), key=text(key)) for each, key in keys.items()
        ]
        patch = exp.Anonymous(
            this="json_object", expressions=[part for key in lacked for part in (key, exp.null())]
        )
        raw = exp.Anonymous(this="json_merge_patch", expressions=[raw, patch])
    if batch.has_faults:
        malformed = _json_object([*pairs, (TEXT_KEY, node("_text"))])
        raw = sql("if(_text IS NULL, $raw, $malformed)", raw=raw, malformed=malformed)
    return sql("CAST($raw AS VARCHAR)", raw=raw)


def without_spelling(raw: Value) -> Sql:
    """What the row itself says. Its file's spelling depends on the other rows, and so on the edition."""
    note = rf',"{SPELLING_KEY}":\{{("([^"\\]|\\.)*":"[^"]*",?)*\}}'
    return sql("regexp_replace($raw, $note, '')", raw=raw, note=text(note))


def has_key(raw: Value, key: str) -> Sql:
    return sql("strpos($raw, $key) > 0", raw=raw, key=text(f'"{key}":'))


def _typed_marks(batch: Batch) -> Iterator[Sql]:
    if batch.has_typed_cells:
        yield sql("replace(coalesce(_typed, ''), $lacked, '')", lacked=text(LACKED))
    elif not all(column.is_text for column in batch.columns):
        yield text("".join("0" if column.is_text else "1" for column in batch.columns))


def _json_value(batch: Batch, column: SourceColumn) -> Sql:
    """A number that the source held as a number stays one."""
    if column.is_text and not batch.has_typed_cells:
        return node(column.name)
    written = Cells(column, TEXT).written()
    # JSON would round a longer number.
    value = r"""CASE WHEN $is_typed AND length($text) <= 16
        AND regexp_full_match($text, '-?(0|[1-9]\d*)(\.\d+)?')
        THEN CAST($text AS JSON) ELSE to_json($text) END"""
    return sql(value, is_typed=batch.is_typed(column), text=written)


def _json_object(pairs: Sequence[tuple[str, Sql]]) -> Sql:
    arguments = [part for key, value in pairs for part in (text(key), value.copy())]
    return exp.Anonymous(this="json_object", expressions=arguments)


def _distinct_keys(columns: Sequence[SourceColumn]) -> list[str]:
    """Headers match whatever their spaces, so a trailing space keeps a key apart and changes nothing."""
    taken = {TEXT_KEY, SPELLING_KEY}
    keys = []
    for position, column in enumerate(columns, 1):
        key = column.header or f"column {position}"
        while key in taken:
            key += " "
        taken.add(key)
        keys.append(key)
    return keys
