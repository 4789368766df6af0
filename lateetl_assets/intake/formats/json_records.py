"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.formats.grid import check_width
from lateetl_assets.intake.formats.spool import Record
from lateetl_assets.intake.formats.text import lines_of
from lateetl_assets.intake.limits import MAX_IN_MEMORY, MAX_JSON_DEPTH, MAX_LINE
from lateetl_assets.intake.values.headers import Wanted, header_key

_USUAL_LISTS = ("data", "items", "records", "results", "rows", "value")
_TOO_DEEP = f"it is nested over {MAX_JSON_DEPTH} levels deep, which is the limit"


class Number(str):
    """A number as it was written, because a float would change 0.1 and long keys."""


class _Malformed(ValueError):
    """Why an item is no record."""

    def __init__(self, fault: str, text: str = "") -> None:
        self.fault, self.text = fault, text


Items = Iterable[tuple[int, object]]


def decode(written: str) -> Any:
    try:
        return _DECODER.decode(written)
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None


def open_records(
    file: IO[str], wanted: Wanted, size: int, *, has_lines: bool
) -> tuple[tuple[str, ...], Iterator[Record]]:
    """Every key of any record is a column, so the records are gone through twice."""
    listed = None if _has_a_record_per_line(file, is_expected=has_lines) else _document(file, wanted, size)

    def items() -> Items:
        return _lines(file) if listed is None else enumerate(listed, 1)

    places: dict[str, int] = {}
    headers: list[str] = []
    is_empty = True
    for _, item in items():
        is_empty = False
        if isinstance(item, dict):
            _add_columns(flattened(item, wanted), places, headers)
    headers = wanted.headers if is_empty else headers
    wanted.check(headers)
    return tuple(headers), (_record(line, item, wanted, places, len(headers)) for line, item in items())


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
    return values


def cells_of(values: Iterable[object]) -> tuple[list[str], str]:
    """Each value as text, and which of them were numbers."""
    values = list(values)
    return list(map(_cell, values)), "".join("1" if isinstance(value, Number) else "0" for value in values)


def _cell(value: object) -> str:
    if isinstance(value, Number):
        # pandas writes the key 7 as 7.0 once its column has a gap.
        return value.removesuffix(".0")
    return value if isinstance(value, str) else "" if value is None else _encode(value)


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
    if isinstance(item, _Malformed):
        return Record(line, [""] * width, fault=item.fault, text=item.text)
    if not isinstance(item, dict):
        return Record(line, [""] * width, fault="the row is not a JSON object", text=_encode(item))
    values: list[object] = [None] * width
    for key, value in flattened(item, wanted).items():
        if values[places[key]] not in (None, value):
            return Record(
                line, [""] * width, fault=f"the row has {key!r} in two spellings", text=_encode(item)
            )
        values[places[key]] = value
    return Record(line, *cells_of(values))


def _has_a_record_per_line(file: IO[str], *, is_expected: bool) -> bool:
    """Many tools write JSON Lines under the name .json, and some do the reverse."""
    first, rest = file.readline(MAX_LINE).strip("\ufeff \t\r\n"), file.read(MAX_LINE).lstrip()
    file.seek(0)
    if rest.startswith("{") and first.endswith(("}", "]")):
        return True
    return is_expected and not first.startswith("[")


def _lines(file: IO[str]) -> Items:
    file.seek(0)
    for number, line in enumerate(lines_of(file), 1):
        if written := line.strip():
            yield number, _item(written)


def _item(line: str) -> object:
    try:
        return decode(line)
    except json.JSONDecodeError as error:
        return _Malformed(f"the row is not JSON: {error.msg}, at character {error.colno}", line)
    except _Malformed as error:
        return _Malformed(error.fault, line)


def _document(file: IO[str], wanted: Wanted, size: int) -> list[object]:
    if size > MAX_IN_MEMORY // 4:
        raise Refusal(f"it is over {MAX_IN_MEMORY >> 22} MB, the limit for one JSON document. Use JSON Lines")
    try:
        document = decode(file.read().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise Refusal(f"it is not JSON: {error.msg}, at line {error.lineno}, column {error.colno}") from None
    except _Malformed as error:
        raise Refusal(error.fault) from None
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
