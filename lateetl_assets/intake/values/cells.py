"""A source column read as one type: what its plain values look like, and what its text is."""

import re
from dataclasses import dataclass

from sqlglot import exp

from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.values.formulas import is_close
from lateetl_assets.model.types import ColumnType
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, sql, text, try_cast
from lateetl_assets.warehouse.text import normalised

# In a column that is not text, these are empty, whatever their case.
EMPTY_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "nil", r"\n", "-")

_WHOLE_DIGITS = {
    **dict.fromkeys(("TINYINT", "UTINYINT", "SMALLINT", "USMALLINT"), 5),
    **dict.fromkeys(("INTEGER", "UINTEGER"), 10),
    "BIGINT": 19,
    **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), 39),
}
ZONED = "TIMESTAMP WITH TIME ZONE"


@dataclass(frozen=True)
class Cells:
    column: SourceColumn
    type: ColumnType
    nulls: tuple[str, ...] = ()
    split: str | None = None
    # PostgreSQL's `infinity` is an open end here, and no fault.
    may_be_endless: bool = False

    @property
    def is_native(self) -> bool:
        """The source's own type converts to the wanted one, with no text between them."""
        held = self.column.sql_type
        if self.split or any(char.isdigit() for word in self.nulls for char in word):
            return False
        if self.type.is_number:
            return held in _WHOLE_DIGITS or held == "DOUBLE" or bool(re.fullmatch(r"DECIMAL\(.*\)", held))
        if self.type.is_time:
            return held == "DATE" or bool(re.fullmatch(r"TIMESTAMP(_\w+| WITH TIME ZONE)?", held))
        return held == "BOOLEAN" == self.type.sql

    @property
    def is_zoned(self) -> bool:
        return self.column.sql_type == ZONED

    @property
    def has_spelling(self) -> bool:
        return self.column.is_text and not self.split and (self.type.is_number or self.type.is_time)

    def written(self) -> Sql:
        """The value as text. A whole number has no `.0`, so that it matches the same key in any file."""
        name, held = self.column.name, self.column.sql_type
        if self.column.is_text:
            return node(name)
        if held.endswith("]") or held.startswith(("STRUCT", "MAP")):
            return sql("CAST(to_json($name) AS VARCHAR)", name=name)
        if held in ("DOUBLE", "FLOAT"):
            return sql(r"regexp_replace(CAST($name AS VARCHAR), '\.0$|^-?nan$', '')", name=name)
        if held == "DECIMAL":
            # It is too wide for DuckDB, and came as text with some 38 decimals.
            return sql(r"regexp_replace($name, '(\.\d*[1-9])0+$|\.0+$|^(0)E.*', '\1\2')", name=name)
        if held.startswith("DECIMAL"):
            return sql(r"regexp_replace(CAST($name AS VARCHAR), '\.0+$', '')", name=name)
        if held == "BLOB":
            return sql("coalesce(TRY(decode($name)), CAST($name AS VARCHAR))", name=name)
        return sql("CAST($name AS VARCHAR)", name=name)

    def unless_empty(self, trimmed: Value) -> Sql:
        if self.type.kind == "text":
            return text_unless_empty(trimmed, self.nulls)
        is_listed = _is_listed(trimmed, ("", *self.nulls))
        is_word = _is_listed(exp.Lower(this=node(trimmed)), EMPTY_WORDS)
        return sql("CASE WHEN NOT ($a OR $b) THEN $text END", a=is_listed, b=is_word, text=trimmed)

    def is_plain(self, *, is_utc: bool) -> Sql:
        """Whether a cast alone reads this value rightly. Most columns have no other values."""
        if self.is_native:
            return self._is_plain_native()
        if self.split:
            return sql("FALSE")
        written = self.written()
        if self.type.kind == "text":
            is_plain = _is_tidy(written)
        elif self.type.kind == "boolean":
            is_plain = sql("lower($text) IN ('true', 'false')", text=written)
        else:
            is_plain = self._is_plain_text(written, is_utc)
        if not self.nulls:
            return is_plain
        is_listed = _is_listed(written, self.nulls)
        return sql("$is_plain AND NOT $is_listed", is_plain=is_plain, is_listed=is_listed)

    def plain_value(self) -> Sql:
        source = node(self.column.name) if self.is_native else self.written()
        return source if self.column.sql_type == self.type.sql else cast(source, self.type)

    def converted(self) -> Sql:
        """A native value in the wanted type, perhaps rounded, or NULL if it is out of range."""
        value = try_cast(self.column.name, self.type)
        return sql("CASE WHEN $fits THEN $value END", fits=self._is_in_range(value), value=value)

    def is_exact(self, value: Value, original: Value = None) -> Sql:
        """Whether the conversion kept a native value."""
        name, held = original or self.column.name, self.column.sql_type
        if held == "DOUBLE" and self.type.kind == "integer":
            return sql("$value = $name AND abs($name) <= 9007199254740992", value=value, name=name)
        if held == "DOUBLE":
            return is_close(value, name)
        if self.type.kind == "double":
            return sql("TRUE")
        back = exp.TryCast(this=node(value), to=exp.DataType.build(held, dialect="duckdb"))
        return sql("$back = $name", back=back, name=name)

    def _is_plain_native(self) -> Sql:
        if self.type.kind == "boolean" or self.column.sql_type == self.type.sql:
            return self._is_in_range(self.column.name)
        both = "$name IS NULL OR coalesce($fits AND $is_exact, FALSE)"
        value = try_cast(self.column.name, self.type)
        return sql(both, name=self.column.name, fits=self._is_in_range(value), is_exact=self.is_exact(value))

    def _is_in_range(self, value: Value) -> Sql:
        if self.type.is_time:
            return sql("$value >= DATE '0001-01-01' AND $value < DATE '10000-01-01'", value=value)
        return sql("isfinite($value)" if self.type.kind == "double" else "TRUE", value=value)

    def _is_plain_text(self, written: Sql, is_utc: bool) -> Sql:
        if self.type.is_time:
            clock = r"([ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?" + (r"(Z|\+00(:00)?)?)?" if is_utc else ")?")
            shape = r"[1-9]\d{3}-\d\d-\d\d" + (clock if self.type.kind == "timestamp" else "")
            check = "regexp_full_match($text, $shape) AND ($text IS NULL OR $value IS NOT NULL)"
            return sql(check, text=written, shape=text(shape), value=try_cast(written, self.type))
        kind, precision, scale = self.type.kind, self.type.precision, self.type.scale
        digits, decimals = {"integer": (18, 0), "double": (99, 99)}.get(kind, (precision - scale, scale))
        whole = rf"-?(0|[1-9]\d{{0,{digits - 1}}})" if digits else "-?0"
        shape = whole + (rf"(\.\d{{1,{decimals}}})?" if decimals else "")
        is_plain = sql("regexp_full_match($text, $shape)", text=written, shape=text(shape))
        if decimals < 3 or not self.column.is_text:
            return is_plain
        unsure = r"$is_plain AND NOT regexp_full_match($text, '-?[1-9]\d{0,2}\.\d{3}')"
        return sql(unsure, is_plain=is_plain, text=written)


def trimmed(written: Value) -> Sql:
    tidied = "CASE WHEN $is_tidy THEN $text ELSE $normal END"
    return sql(tidied, is_tidy=_is_tidy(written), text=written, normal=normalised(written))


def text_unless_empty(trimmed: Value, nulls: tuple[str, ...]) -> Sql:
    is_listed = _is_listed(trimmed, ("", *nulls))
    return sql("CASE WHEN NOT $is_listed THEN $text END", is_listed=is_listed, text=trimmed)


def _is_listed(written: Value, words: tuple[str, ...]) -> Sql:
    return exp.In(this=node(written), expressions=[*map(text, words)])


def _is_tidy(written: Value) -> Sql:
    """ASCII with no space at either end, which is far cheaper to see than to bring about."""
    # For a subscript, SQLGlot would import its optimizer.
    is_tidy = "$text >= '!' AND array_extract($text, -1) >= '!' AND strlen($text) = length($text)"
    return sql(is_tidy, text=written)
