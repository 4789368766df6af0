"""From a column's cells to typed values. Nothing is rounded, cut or guessed on the way."""

import re
from dataclasses import dataclass, field, replace

from sqlglot import exp

from lateetl_assets.intake.values.cells import Cells, trimmed
from lateetl_assets.intake.values.layers import Layers
from lateetl_assets.intake.values.spelling import Spelling, is_year_day_month
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.types import DOUBLE, ColumnType
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, sql, text, try_cast

TRUE_WORDS = r"true|t|yes|y|1(\.0)?|on|x|wahr|ja|vrai|oui|verdadero|s[ií]"
FALSE_WORDS = r"false|f|no?|0(\.0)?|off|falsch|nein|faux|non|falso"
LOST_DIGITS = "has lost digits, as when a spreadsheet saves a long number. Export the column as text"

# Conditions, each with the reason that it gives for rejecting the row.
Faults = list[tuple[Sql, Sql]]

_NOUNS = {"integer": "a whole number", "boolean": "true or false", "date": "a date", "timestamp": "a time"}
_OPEN_END = "CASE lower($written) WHEN 'infinity' THEN '9999-12-31' WHEN '-infinity' THEN '0001-01-01' END"
_TO_ROUND = "Mend it, change the type, or set `round: true`"


@dataclass(frozen=True)
class Reading:
    """A typed value, NULL where the cell is empty or has a fault."""

    value: Value
    # None where no row can be empty.
    is_empty: Value = None
    faults: Faults = field(default_factory=list)
    # It was rounded, or is a local time that the clocks skipped.
    is_adjusted: Value = None


@dataclass(frozen=True)
class _Attempt:
    written: Value
    value: Value
    # Conditions under which the value is not what was written, each with its explanation.
    flaws: list[tuple[Sql, str]] = field(default_factory=list)
    is_inexact: Sql | None = None
    is_skipped: Value = False


@dataclass(frozen=True)
class Reader:
    """Adds to `layers` what it takes to read one column."""

    space: Workspace
    layers: Layers
    cells: Cells
    timezone: str
    is_typed: Sql
    spelling: Spelling = None
    date_format: str | None = None
    may_round: bool = False
    has_serials: bool = False

    def plain(self, *, may_be_empty: bool) -> Reading:
        is_empty = sql("$name IS NULL", name=self.cells.column.name) if may_be_empty else None
        value = self.cells.plain_value()
        utc, is_skipped = self._in_utc(value)
        return Reading(utc, is_empty, is_adjusted=is_skipped or None)

    def careful(self) -> Reading:
        if self.cells.is_native:
            return self._judged(self._native())
        stripped = self.layers.let("$text", text=trimmed(self.cells.written()))
        written = self.layers.let("$text", text=self.cells.unless_empty(stripped))
        if self.cells.split:
            return self._list(written)
        if self.cells.type.kind == "text":
            return Reading(written, sql("$written IS NULL", written=written))
        return self._judged(self._parsed(written))

    def _parsed(self, written: str) -> _Attempt:
        if self.cells.type.is_number:
            return self._number(written)
        return self._time(written) if self.cells.type.is_time else _Attempt(written, _boolean(written))

    def _judged(self, attempt: _Attempt) -> Reading:
        kind = self.cells.type
        value = self.layers.let("$value", value=attempt.value)
        if self.cells.may_be_endless:
            end = self.layers.let(_OPEN_END, written=attempt.written)
            value = self.layers.let("coalesce($value, $end)", value=value, end=cast(end, kind))
        unread = f"is not {_NOUNS.get(kind.kind, 'a number')}"
        is_unread = sql("$value IS NULL AND $written IS NOT NULL", value=value, written=attempt.written)
        flaws = [*attempt.flaws, (is_unread, _too_large(kind) if self.cells.is_native else unread)]
        if attempt.is_inexact and not self.may_round:
            flaws.append((attempt.is_inexact, f"{_excess(kind)}. {_TO_ROUND}"))
        faults = [
            (
                node(self.layers.let("$flaw", flaw=flaw)),
                reason(self.cells.column.header, attempt.written, why),
            )
            for flaw, why in flaws
        ]
        changes = [change for change in (self.may_round and attempt.is_inexact, attempt.is_skipped) if change]
        sound = "CASE WHEN any_of($fault) THEN NULL ELSE $value END"
        return Reading(
            self.layers.let(sound, fault=[fault for fault, _ in faults], value=value),
            sql("$written IS NULL", written=attempt.written),
            faults,
            sql("any_of($change)", change=changes) if changes else None,
        )

    def _native(self) -> _Attempt:
        cells = self.cells
        value = self.layers.let("$value", value=cells.converted())
        is_inexact = sql("NOT $is_exact", is_exact=cells.is_exact(value))
        # Text is costly to make, and only a rejected row needs it.
        shown = "CASE WHEN $value IS NULL OR $is_inexact THEN nullif($written, '') ELSE '' END"
        written = self.layers.let(shown, value=value, is_inexact=is_inexact, written=cells.written())
        utc, is_skipped = self._in_utc(value)
        return _Attempt(written, utc, [], is_inexact, is_skipped)

    def _number(self, written: str) -> _Attempt:
        self.space.define("numbers")
        kind = self.cells.type
        bare = self.layers.let("bare_number($written)", written=written)
        mark = sql("if($is_typed, '.', $mark)", is_typed=self.is_typed, mark=self._spelling)
        plain = self.layers.let("plain_number($bare, $mark)", bare=bare, mark=mark)
        value = self.layers.let("$value", value=_number_of(plain, kind))
        # Outside a WHERE, DuckDB works out both sides of an AND, but only the branch of a CASE that it takes.
        is_misspelled = sql(
            "if($plain IS NULL, number_clue($bare) IS NOT NULL, FALSE)", plain=plain, bare=bare
        )
        flaws = [
            (is_misspelled, self._misspelling("decimal mark", "decimal")),
            (sql("$value IS NULL AND $plain IS NOT NULL", value=value, plain=plain), _too_large(kind)),
        ]
        if kind == DOUBLE:
            return _Attempt(written, value, flaws)
        if kind.kind == "integer":
            flaws.append((sql("has_lost_digits($plain)", plain=plain), LOST_DIGITS))
        return _Attempt(
            written, value, flaws, sql("has_more_decimals($plain, $n)", plain=plain, n=kind.scale)
        )

    def _time(self, written: str) -> _Attempt:
        self.space.define("times")
        parts = self.layers.let("time_parts($written)", written=written)
        holes: dict[str, Value] = {"written": written, "parts": parts, "spelling": self._spelling}
        usual = "usual_time($written, $parts, $spelling, ($has_serials AND $typed) OR $spelling = 'serial')"
        local = self.layers.let(usual, typed=self.is_typed, has_serials=self.has_serials, **holes)
        offset = self.layers.let("offset_in($parts)", parts=parts)
        if self.date_format:
            local, offset = self._by_format(written, self.date_format, local, offset)
        misspelled = (
            "if($local IS NULL, time_clue($written, $parts), NULL) NOT IN ('dated', 'serial', $spelling)"
        )
        flaws = [(sql(misspelled, local=local, **holes), self._misspelling("date format", "date_format"))]
        if self.cells.type.kind == "date":
            day = sql("CAST($local AS DATE)", local=local)
            return _Attempt(written, day, flaws, sql("$day <> $local", day=day, local=local))
        zoned, is_skipped = self._in_utc(local)
        utc = sql("coalesce($local - $offset, $zoned)", local=local, offset=offset, zoned=zoned)
        is_skipped = is_skipped and sql("$offset IS NULL AND $skipped", offset=offset, skipped=is_skipped)
        return _Attempt(written, utc, flaws, sql("has_nanoseconds($parts)", parts=parts), is_skipped)

    def _by_format(self, written: str, date_format: str, usual: str, offset: str) -> tuple[str, str]:
        """The declared format comes first. Spellings that cannot be mistaken for it are still read."""
        parse = "unix_time($written)" if date_format == "%s" else "formatted_time($written, $format, $typed)"
        formatted = self.layers.let(parse, written=written, format=text(date_format), typed=self.is_typed)
        local = self.layers.let(
            "coalesce($formatted, CASE WHEN $is_safe THEN $usual END)",
            formatted=formatted,
            is_safe=self.is_typed if is_year_day_month(date_format) else True,
            usual=usual,
        )
        if re.search("%s|%z|Z", date_format):
            offset = self.layers.let("if($time IS NULL, $offset, to_hours(0))", time=formatted, offset=offset)
        return local, offset

    def _list(self, written: str) -> Reading:
        """Each item goes through layers of its own, inside a subquery."""
        listed = self.layers.let(
            """CASE WHEN starts_with($written, '[') AND json_valid($written)
            THEN json_extract_string($written, '$[*]') ELSE string_split($written, $mark) END""",
            written=written,
            mark=text(self.cells.split or ""),
        )
        unnested = sql("SELECT unnest($list) AS item, generate_subscripts($list, 1) AS place", list=listed)
        layers = Layers(unnested, prefix="item_")
        cells = Cells(
            replace(self.cells.column, name="item", sql_type="VARCHAR"), self.cells.type, self.cells.nulls
        )
        item = replace(self, layers=layers, cells=cells).careful()
        items = layers.select(
            """SELECT {'items': list($value ORDER BY place) FILTER ($value IS NOT NULL), 'fault': min($fault)}
            FROM layers""",
            value=item.value,
            fault=first_reason(item.faults),
        )
        read = self.layers.let("$items", items=exp.Subquery(this=items))
        fault, value = (
            sql("struct_extract($read, $part)", read=read, part=text(part)) for part in ("fault", "items")
        )
        is_empty = sql("$value IS NULL AND $fault IS NULL", value=value, fault=fault)
        return Reading(value, is_empty, [(sql("$fault IS NOT NULL", fault=fault), fault)])

    def _in_utc(self, local: Value) -> tuple[Value, Value]:
        """The time, and whether the clocks skipped it."""
        if self.timezone == "UTC" or self.cells.type.kind != "timestamp" or self.cells.is_zoned:
            return local, False
        # The first and last years stand for "always", and have no zone to leave.
        zoned = "CASE WHEN year($local) BETWEEN 2 AND 9998 THEN timezone($zone, $local) END"
        holes: dict[str, Value] = {"local": local, "zone": text(self.timezone)}
        holes["instant"] = self.layers.let(zoned, **holes)
        utc = sql("coalesce(timezone('UTC', $instant), $local)", **holes)
        return utc, sql("timezone($zone, $instant) <> $local", **holes)

    def _misspelling(self, what: str, setting: str) -> str:
        if self.spelling:
            return f"does not have the {what} of its column"
        return f"has an unknown {what}. Set `{setting}` for the source"

    @property
    def _spelling(self) -> Sql:
        return text(self.spelling or "")


def reason(label: str, written: Value, why: str) -> Sql:
    quoted = "$label || left($written, 100) || $why"
    return sql(quoted, label=text(f"{label}: '"), written=written, why=text(f"' {why}"))


def first_reason(faults: Faults) -> Sql:
    if not faults:
        return sql("CAST(NULL AS VARCHAR)")
    return exp.Case(ifs=[exp.If(this=is_faulty.copy(), true=why.copy()) for is_faulty, why in faults])


def _boolean(written: str) -> Sql:
    either = """CASE WHEN regexp_full_match(lower($written), $yes) THEN TRUE
        WHEN regexp_full_match(lower($written), $no) THEN FALSE END"""
    return sql(either, written=written, yes=text(TRUE_WORDS), no=text(FALSE_WORDS))


def _number_of(plain: str, kind: ColumnType) -> Sql:
    value = try_cast(plain, kind)
    return sql("CASE WHEN isfinite($value) THEN $value END", value=value) if kind == DOUBLE else value


def _too_large(kind: ColumnType) -> str:
    return f"is out of the range of {kind}"


def _excess(kind: ColumnType) -> str:
    return {
        "integer": "is not a whole number",
        "date": "has a time of day, which a date cannot hold",
        "timestamp": "is finer than a microsecond",
    }.get(kind.kind, f"has more decimals than {kind} holds")
