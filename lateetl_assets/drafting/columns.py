"""The type of each column: guessed from its text, then proved by reading it as a load would."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from lateetl_assets.drafting.landed import Found
from lateetl_assets.drafting.names import is_id, is_label, is_money, snake_case, unused
from lateetl_assets.intake.batch import Batch
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.cells import EMPTY_WORDS, Cells, trimmed
from lateetl_assets.intake.values.headers import find, header_key
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.tables import VERSION_COLUMNS
from lateetl_assets.model.types import BOOLEAN, DATE, DOUBLE, INTEGER, TEXT, TIMESTAMP, ColumnType
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Sql, cast, select, sql, template, text, union_all

MONEY = ColumnType("decimal", 18, 2)

_NUMBER = r"[-−($€£¥₹ ]*[\d.,][\d.,'\pZ]*([eE][-+]?\d+)?[-)$€£¥₹ ]*"  # noqa: RUF001
_TIME = r"^(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)(\D|$)|^(\d\d?[- ]\pL{3,9}|\pL{3,9} \d\d?,?)[- ]\d{2,4}\b"
_RESERVED = {"data_state", "reason", "path", "line_number", *(column.name for column in VERSION_COLUMNS)}


@dataclass(eq=False)
class Column:
    name: str
    header: str
    # Some of the source's files lack it.
    is_optional: bool
    type: ColumnType = TEXT
    # How many rows have a value, not counting the words that may stand for none.
    filled: int = 0
    empty_words: list[str] = field(default_factory=list)
    remark: str = ""


@dataclass(eq=False)
class Profile:
    """A source's columns, and a table of its rows as text."""

    space: Workspace
    found: Found
    # What one of its rows is, such as a customer.
    entity: str
    columns: list[Column]
    rows: Sql
    count: int
    # Headers that occur twice, so that the model cannot name them.
    repeated: list[str]

    @property
    def nulls(self) -> list[str]:
        """Words that stand for nothing among numbers, and that occur among text too."""
        typed = {word for each in self.columns if each.type != TEXT for word in each.empty_words}
        in_text = {word for each in self.columns if each.type == TEXT for word in each.empty_words}
        return sorted(typed & in_text)

    def value(self, column: Column) -> Sql:
        empty = is_in(column.name, self.nulls if column.type == TEXT else column.empty_words)
        return sql("CASE WHEN NOT $empty THEN $column END", empty=empty, column=column.name)

    def is_complete(self, column: Column) -> bool:
        return column.filled == self.count


def profile(space: Workspace, found: Found, entity: str) -> Profile:
    repeated = list(dict.fromkeys(header for batch in found.batches for header in _repeated(batch.headers)))
    columns = _columns(found, skipped={header_key(header) for header in ("", *repeated)})
    rows = space.table(union_all(_as_text(batch, columns) for batch in found.batches))
    [(count,)] = space.rows(sql("SELECT count(*) FROM $rows", rows=rows))
    result = Profile(space, found, entity, columns, rows, count, repeated)
    for column in columns:
        _guess(result, column)
    if typed := _prove(result, [column for column in columns if column.type != TEXT]):
        _prove(result, _narrow(result, typed))
    return result


def _repeated(headers: Sequence[str]) -> list[str]:
    counts = Counter(map(header_key, headers))
    return [header for header in headers if header and counts[header_key(header)] > 1]


def _columns(found: Found, skipped: set[str]) -> list[Column]:
    headers = {header_key(header): header for header in found.headers}
    taken: set[str] = set()
    return [
        Column(unused(_unreserved(snake_case(header)), taken), header, _some_lack(found.batches, header))
        for key, header in headers.items()
        if key not in skipped
    ]


def _unreserved(name: str) -> str:
    if name.endswith("_key"):
        return f"{name.removesuffix('_key')}_id"
    return f"source_{name}" if name in _RESERVED else name or "unnamed"


def _some_lack(batches: Sequence[Batch], header: str) -> bool:
    return not all(find(batch.columns, header) for batch in batches)


def _as_text(batch: Batch, columns: Sequence[Column]) -> Sql:
    def value(column: Column) -> Sql:
        own = find(batch.columns, column.header)
        return sql("nullif($text, '')", text=trimmed(Cells(own, TEXT).written())) if own else cast(None, TEXT)

    values = {column.name: value(column) for column in columns}
    sound = "SELECT * FROM $rows" + " WHERE _fault IS NULL" * batch.has_faults
    return select({"datafeed_key": "datafeed_key", **values}, sql(sound, rows=batch.rows))


def _guess(source: Profile, column: Column) -> None:
    [(column.filled, column.empty_words, look, misfit)] = source.space.rows(
        template(
            "drafting/describe_column",
            rows=source.rows,
            column=column.name,
            is_empty_word=is_in(sql("lower($column)", column=column.name), EMPTY_WORDS),
            number=text(_NUMBER),
            time=text(_TIME),
        )
    )
    is_named_date = re.search("date|day", column.name)
    whole = TEXT if is_label(column.name) else MONEY if is_money(column.name) else INTEGER
    by_look = {
        "boolean": BOOLEAN,
        "time": TIMESTAMP,
        "eight digits": DATE if is_named_date else whole,
        "whole": whole,
        "number": TEXT if is_label(column.name) or is_id(column.name) else DOUBLE,
    }
    column.type = _stated_type(source.found, column) or by_look.get(look, TEXT)
    if misfit and column.type == TEXT and not (is_label(column.name) or is_id(column.name)):
        column.remark = f"text because of values such as {misfit[:40]!r}"


def _stated_type(found: Found, column: Column) -> ColumnType | None:
    """The type that Parquet gives it. A float may be a whole number with gaps, so its text decides."""
    held, *others = {own.sql_type for batch in found.batches if (own := find(batch.columns, column.header))}
    if others:
        return None
    return ColumnType.parse(held) if re.fullmatch(r"DECIMAL\(.*\)|BOOLEAN|DATE", held) else None


def _prove(source: Profile, columns: Sequence[Column]) -> dict[Column, Sql]:
    """Make text of each column that a load could not read whole. Gives the others, with their typed rows."""
    if not columns:
        return {}
    staging = Staging(source.space, source.found.feed([_field(column) for column in columns]))
    for batch in source.found.batches:
        staging.add(batch)
    staged = staging.result()
    if staged.refusals or staged.rows is None:
        if len(columns) > 1:
            return {column: rows for each in columns for column, rows in _prove(source, [each]).items()}
        columns[0].type, columns[0].remark = TEXT, f"text for now, as {next(iter(staged.refusals.values()))}"
        return {}
    counting = "SELECT count($column) FROM $rows"
    [counts] = source.space.rows(sql(counting, column=[each.name for each in columns], rows=staged.rows))
    for column, count in zip(columns, counts, strict=True):
        if count < column.filled:
            kind = "times" if column.type.is_time else "numbers"
            column.type, column.remark = TEXT, f"text because {column.filled - count:,} values are not {kind}"
    return {column: staged.rows for column in columns if column.type != TEXT}


def _field(column: Column) -> FeedField:
    return FeedField(column.name, column.type, column.header, optional=column.is_optional)


def _narrow(source: Profile, typed: dict[Column, Sql]) -> list[Column]:
    """Times with no clock are dates, and numbers with two decimals are kept exactly."""
    narrower = {
        TIMESTAMP: (DATE, "$column = CAST($column AS DATE)"),
        DOUBLE: (MONEY, "$column = round($column, 2) AND abs($column) < 1e13"),
    }
    narrowed = []
    for column, rows in typed.items():
        if column.type in narrower and not (column.type == TIMESTAMP and _has_clock(source, column)):
            column_type, condition = narrower[column.type]
            fits = sql(
                "SELECT bool_and($fits) FROM $rows", fits=sql(condition, column=column.name), rows=rows
            )
            if source.space.rows(fits) == [(True,)]:
                column.type = column_type
                narrowed.append(column)
    return narrowed


def _has_clock(source: Profile, column: Column) -> bool:
    query = "SELECT bool_or(contains($column, ':')) FROM $rows"
    return source.space.rows(sql(query, column=column.name, rows=source.rows)) == [(True,)]
