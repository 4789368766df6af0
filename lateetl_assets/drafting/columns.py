"""The type of each column: guessed from its text, then proved by reading it as a load would."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from lateetl_assets.drafting import names
from lateetl_assets.drafting.drift import spellings
from lateetl_assets.drafting.landed import Found
from lateetl_assets.drafting.names import is_id, is_label, is_money, snake_case, unused
from lateetl_assets.intake.batch import Batch, SourceColumn
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.cells import EMPTY_WORDS, Cells, trimmed
from lateetl_assets.intake.values.headers import find, header_key
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.layout import VERSION_COLUMNS
from lateetl_assets.model.types import BOOLEAN, DATE, DOUBLE, INTEGER, TEXT, TIMESTAMP, ColumnType
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Hole, Sql, cast, select, sql, template, text, union_all

MONEY = ColumnType("decimal", 18, 2)

_NUMBER = r"[-−($€£¥₹ ]*[\d.,][\d.,'\pZ]*([eE][-+]?\d+)?[-)$€£¥₹ ]*"  # noqa: RUF001
# A counted repeat of \pL would take a tenth of a second to compile, for each column.
_MONTH = r"[^\d\s.,/-]{3,9}"
_TIME = (
    r"^(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)(\D|$)"
    rf"|^(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d{{2,4}}\b"
)
_RESERVED = {"data_state", "reason", "path", "line_number", *(column.name for column in VERSION_COLUMNS)}


@dataclass(eq=False)
class Column:
    name: str
    # The names that it has had, the oldest first.
    headers: list[str]
    # Some of the source's files lack it.
    is_optional: bool = False
    type: ColumnType = TEXT
    # How many rows have a value, with and without the words that may stand for none.
    written: int = 0
    filled: int = 0
    empty_words: list[str] = field(default_factory=list)
    remark: str = ""
    # Of a time: its lowest value in each file.
    earliest: dict[int, datetime] = field(default_factory=dict)

    def in_batch(self, batch: Batch) -> SourceColumn | None:
        return next(filter(None, (find(batch.columns, header) for header in self.headers)), None)


@dataclass(eq=False)
class Profile:
    """A source's columns, and a table of its rows as text."""

    space: Workspace
    found: Found
    # What one of its rows is, such as a customer.
    entity: str
    columns: list[Column]
    # Each has the `_turn` of its file's date among the source's dates.
    rows: Sql
    count: int
    # Why each of these headers has no column.
    left_out: dict[str, str]

    @property
    def nulls(self) -> list[str]:
        """Words that stand for nothing among numbers, and that occur among text too."""
        typed = {word for each in self.columns if each.type != TEXT for word in each.empty_words}
        in_text = {word for each in self.columns if each.type == TEXT for word in each.empty_words}
        return sorted(typed & in_text)

    def value(self, column: Column) -> Sql:
        empty = is_in(column.name, self.nulls if column.type == TEXT else column.empty_words)
        return sql("CASE WHEN NOT $empty THEN $column END", empty=empty, column=column.name)

    def bare(self, column: Column) -> str:
        """Its name without a prefix that every column has."""
        return column.name.removeprefix(names.common_prefix([each.name for each in self.columns]))

    def is_complete(self, column: Column) -> bool:
        """In text, a word such as NA is a value like any other, unless it is among the nulls."""
        has_no_nulls = column.type == TEXT and set(column.empty_words).isdisjoint(self.nulls)
        return (column.written if has_no_nulls else column.filled) == self.count

    @property
    def is_of_things(self) -> bool:
        return any(names.is_name(self.bare(each), self.entity) for each in self.columns)

    @property
    def times(self) -> list[Column]:
        """Those that every row has, the likeliest to be the time of its event first."""
        times = [each for each in self.columns if each.type.is_time and self.is_complete(each)]
        return sorted(
            times, key=lambda each: (names.is_other_time(each.name), names.is_change_time(each.name))
        )

    @property
    def change_time(self) -> Column | None:
        return next((each for each in self.times if names.is_change_time(each.name)), None)

    def holds(self, condition: str, rows: Sql | None = None, **holes: Hole) -> bool:
        """Whether an aggregate of its text, or of other rows, is true."""
        query = sql("SELECT $condition FROM $rows", condition=sql(condition, **holes), rows=rows or self.rows)
        return self.space.rows(query) == [(True,)]

    @property
    def date_parts(self) -> list[str]:
        """The columns with a year, its month and its day, as far as every row has them."""
        parts = []
        whole = [each for each in self.columns if each.type == INTEGER and self.is_complete(each)]
        for unit, (low, high) in {"year": (1000, 2999), "month": (1, 12), "day": (1, 31)}.items():
            name = next((each.name for each in whole if names.without_id(each.name) == unit), None)
            fits = "bool_and(TRY_CAST($name AS DOUBLE) BETWEEN $low AND $high)"
            if not (name and self.holds(fits, name=name, low=low, high=high)):
                break
            parts.append(name)
        return parts

    @property
    def own_time(self) -> Column | None:
        """A time that is about the row's subject, and not about its record."""
        return next((each for each in self.times if not names.is_change_time(each.name)), None)


def profile(space: Workspace, found: Found, entity: str) -> Profile:
    left_out = {
        each: "it occurs twice in a file" for batch in found.batches for each in _repeated(batch.headers)
    }
    left_out |= {
        each: "it looks like a secret" for each in found.headers if names.is_secret(snake_case(each))
    }
    columns = _columns(space, found, skipped={header_key(header) for header in ("", *left_out)})
    rows = space.table(union_all(_as_text(batch, columns, found) for batch in found.batches))
    [(count,)] = space.rows(sql("SELECT count(*) FROM $rows", rows=rows))
    result = Profile(space, found, entity, columns, rows, count, left_out)
    for column in columns:
        _guess(result, column)
    if typed := _prove(result, [column for column in columns if column.type != TEXT]):
        _prove(result, _narrow(result, typed))
    return result


def _repeated(headers: Sequence[str]) -> list[str]:
    counts = Counter(map(header_key, headers))
    return [header for header in headers if header and counts[header_key(header)] > 1]


def _columns(space: Workspace, found: Found, skipped: set[str]) -> list[Column]:
    def values(header: str) -> Sql:
        held = ((batch, find(batch.columns, header)) for batch in found.batches)
        return union_all(select({"value": _text_of(own)}, batch.rows) for batch, own in held if own)

    def share_values(old: str, new: str) -> bool:
        query = template("drafting/orphans", named=values(new), known=values(old))
        [(_, keys, _, missing_keys)] = space.rows(query)
        return bool(2 * missing_keys < keys)

    shapes = [[each for each in batch.headers if header_key(each) not in skipped] for batch in found.batches]
    taken: set[str] = set()
    columns = [
        Column(unused(unreserved(snake_case(headers[-1])), taken), headers)
        for headers in spellings(shapes, share_values)
    ]
    for column in columns:
        column.is_optional = not all(map(column.in_batch, found.batches))
    return columns


def unreserved(name: str) -> str:
    if name.endswith("_key"):
        return f"{name.removesuffix('_key')}_id"
    return f"source_{name}" if name in _RESERVED else name or "unnamed"


def _text_of(column: SourceColumn | None) -> Sql:
    return (
        sql("nullif($text, '')", text=trimmed(Cells(column, TEXT).written())) if column else cast(None, TEXT)
    )


def _as_text(batch: Batch, columns: Sequence[Column], found: Found) -> Sql:
    values = {column.name: _text_of(column.in_batch(batch)) for column in columns}
    turn = batch.by_delivery([str(found.turn_of(path)) for path in batch.paths.values()], "INTEGER")
    sound = "SELECT * FROM $rows" + " WHERE _fault IS NULL" * batch.has_faults
    return select({"datafeed_key": "datafeed_key", "_turn": turn, **values}, sql(sound, rows=batch.rows))


def _guess(source: Profile, column: Column) -> None:
    [(column.written, column.filled, column.empty_words, look, misfit)] = source.space.rows(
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
    held, *others = {own.sql_type for batch in found.batches if (own := column.in_batch(batch))}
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
    return FeedField(column.name, column.type, None, optional=column.is_optional).named(tuple(column.headers))


def _narrow(source: Profile, typed: dict[Column, Sql]) -> list[Column]:
    """Times with no clock are dates, and numbers with two decimals are kept exactly."""
    narrower = {
        TIMESTAMP: (DATE, "bool_and($column = CAST($column AS DATE))"),
        DOUBLE: (MONEY, "bool_and($column = round($column, 2) AND abs($column) < 1e13)"),
    }
    narrowed = []
    for column, rows in typed.items():
        if column.type.is_time:
            earliest = "SELECT datafeed_key, CAST(min($column) AS TIMESTAMP) FROM $rows GROUP BY datafeed_key"
            column.earliest = dict(source.space.rows(sql(earliest, column=column.name, rows=rows)))
        if column.type in narrower and not (column.type == TIMESTAMP and _has_clock(source, column)):
            column_type, condition = narrower[column.type]
            if source.holds(condition, rows, column=column.name):
                column.type = column_type
                narrowed.append(column)
    return narrowed


def _has_clock(source: Profile, column: Column) -> bool:
    return source.holds("bool_or(contains($column, ':'))", column=column.name)
