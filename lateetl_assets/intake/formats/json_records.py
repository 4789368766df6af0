"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from lateetl_assets.intake.batch import LACKED, File, Refusal
from lateetl_assets.intake.formats.spool import Record, Shape, Spool
from lateetl_assets.intake.formats.text import Lines, blocks_of, open_text
from lateetl_assets.intake.limits import MAX_IN_MEMORY, MAX_JSON_DEPTH, MAX_LINE, check_width
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.headers import Wanted, header_key

_USUAL_LISTS = ("data", "items", "records", "results", "rows", "value")
_TWO_LINES = re.compile(r"\s*+.*[}\]][ \t]*+\n\s*+{")
_TOO_DEEP = f"it is nested over {MAX_JSON_DEPTH} levels deep, which is the limit"


# Stands for the value of a key that a record does not have.
ABSENT = object()


class Number(str):
    """A number as it was written, because a float would change 0.1 and long keys."""


class _Malformed(ValueError):
    """Why an item is no record, and its text."""


def decode(written: str) -> Any:
    try:
        return _DECODER.decode(written)
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None


def spool_json(staging: Staging, spool: Spool, file: File, *, has_lines: bool) -> None:
    """Every key of any record is a column, so the records are gone through twice."""
    wanted, encoding = staging.wanted, staging.feed.source.encoding
    with open_text(file.local, encoding) as text:
        top = text.read(2 * MAX_LINE).removeprefix("\ufeff")
        # Many tools write JSON Lines under the name .json, and some do the reverse.
        has_lines = bool(_TWO_LINES.match(top)) or (has_lines and not top.lstrip().startswith("["))
        listed = None if has_lines else _document(top + text.read(MAX_IN_MEMORY >> 2), wanted)

    def items() -> Iterable[tuple[int, object]]:
        return _lines(Lines(blocks_of(file.local, encoding))) if listed is None else enumerate(listed, 1)

    places: dict[str, int] = {}
    headers: list[str] = []
    is_empty = True
    for _, item in items():
        is_empty = False
        if isinstance(item, dict):
            _add_columns(flattened(item, wanted), places, headers)
    headers = wanted.headers if is_empty else headers
    records = (_record(line, item, wanted, places, len(headers)) for line, item in items())
    spool.add(file.key, file.path, Shape(tuple(headers)), records)


def flattened(item: dict[str, Any], wanted: Wanted, above: str = "", depth: int = 1) -> dict[str, Any]:
    """Nested objects become columns such as `address.city`, unless the feed reads the object itself."""
    if depth > MAX_JSON_DEPTH:
        raise Refusal(_TOO_DEEP)
    values: dict[str, Any] = {}
    for key, value in item.items():
        if isinstance(value, dict):
            values |= flattened(value, wanted, f"{above}{key}.", depth + 1)
        if not isinstance(value, dict) or header_key(above + key) in wanted.keys:
            values[above + key] = value
        if value is None and wanted.is_partial:
            # An object that is set to null has every value emptied.
            inside = header_key(f"{above}{key}.")
            values |= {each: None for each in wanted.headers if header_key(each).startswith(inside)}
    return values


def cells_of(values: Iterable[object]) -> tuple[list[str], str]:
    """Each value as text, and which of them were numbers or `ABSENT`."""
    values = list(values)
    marks = ("1" if isinstance(value, Number) else LACKED if value is ABSENT else "0" for value in values)
    return list(map(_cell, values)), "".join(marks)


def _cell(value: object) -> str:
    if isinstance(value, Number) and not value.isdigit():
        # 7000, 7000.0 and 7E+3 are one key. pandas writes the second once its column has a gap.
        plain = format(Decimal(value), "f") if re.search(r"[eE][-+]?\d\d?$", value) else value
        return re.sub(r"\.0+$", "", plain)
    return value if isinstance(value, str) else "" if value is None or value is ABSENT else _encode(value)


def _encode(value: object, depth: int = 1) -> str:
    if depth > MAX_JSON_DEPTH:
        raise Refusal(_TOO_DEEP)
    if isinstance(value, list):
        return f"[{','.join(_encode(item, depth + 1) for item in value)}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_encode(key)}:{_encode(item, depth + 1)}' for key, item in value.items())}}}"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs) and (clashes := [key for key, value in pairs if record[key] != value]):
        raise _Malformed(f"the key {clashes[0]!r} occurs twice in one object, with different values")
    return record


def _add_columns(record: dict[str, Any], places: dict[str, int], headers: list[str]) -> None:
    """`Name` in one record and `name` in another are one column."""
    for key in [key for key in record if key not in places]:
        used = {places[other] for other in record if other in places}
        alike = (
            n for n, header in enumerate(headers) if header_key(header) == header_key(key) and n not in used
        )
        places[key] = next(alike, len(headers))
        if places[key] == len(headers):
            headers.append(key)
            check_width(len(headers))


def _record(line: int, item: object, wanted: Wanted, places: dict[str, int], width: int) -> Record:
    values: list[object] = [ABSENT if wanted.is_partial else None] * width
    for key, value in flattened(item, wanted).items() if isinstance(item, dict) else ():
        if values[places[key]] not in (None, ABSENT, value):
            item = _Malformed(f"the row has {key!r} in two spellings", _encode(item))
            break
        values[places[key]] = value
    if isinstance(item, dict):
        return Record(line, *cells_of(values))
    fault = (
        item if isinstance(item, _Malformed) else _Malformed("the row is not a JSON object", _encode(item))
    )
    return Record(line, [""] * width, "", *fault.args)


def _lines(lines: Lines) -> Iterator[tuple[int, object]]:
    while (found := lines.filled())[1]:
        number, line = found[0], found[1].strip()
        try:
            yield number, decode(line)
        except json.JSONDecodeError as error:
            yield number, _Malformed(f"the row is not JSON: {error.msg}, at character {error.colno}", line)
        except _Malformed as error:
            yield number, _Malformed(str(error), line)


def _document(text: str, wanted: Wanted) -> list[object]:
    if len(text) > MAX_IN_MEMORY >> 2:
        raise Refusal(f"it is over {MAX_IN_MEMORY >> 22} MB, the limit for one JSON document. Use JSON Lines")
    try:
        document = decode(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"it is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}") from None
    except _Malformed as error:
        raise Refusal(str(error)) from None
    if isinstance(document, dict):
        return _unwrapped(document, wanted)
    return document if isinstance(document, list) else [document]


def _unwrapped(document: dict[str, Any], wanted: Wanted) -> list[object]:
    """An object is one record, unless it wraps them as an API does: {"count": 2, "data": [...]}."""
    lists = {key: value for key, value in flattened(document, wanted).items() if isinstance(value, list)}
    if not lists or _has_wanted_keys(document, wanted):
        return [document]
    fitting = [key for key, items in lists.items() if any(_has_wanted_keys(item, wanted) for item in items)]
    if len(fitting) > 1:
        raise Refusal(f"the lists {', '.join(map(repr, fitting))} could each be meant. Deliver one in a file")
    # An error report may have an empty list too, and must not pass for a delivery of no rows.
    usual = [key for key in lists if key.lower() in _USUAL_LISTS or len(document) == 1]
    return next((lists[key] for key in fitting or usual), [document])


def _has_wanted_keys(item: object, wanted: Wanted) -> bool:
    return isinstance(item, dict) and not wanted.missing(list(flattened(item, wanted)))


_DECODER = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=_object
)
