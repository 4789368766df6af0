"""A column that rises as a table's rows are written, and the rows before and after a mark on it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from lateetl_assets.intake.batch import Refusal, SourceColumn
from lateetl_assets.intake.values.headers import find
from lateetl_assets.model.base import choices
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.types import TEXT, TIMESTAMP, ColumnType
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Hole, Sql, constant, node, sql, try_cast
from lateetl_assets.warehouse.text import normalised

# A row with no cursor cannot be placed, so it is always read.
_PLACED = "SELECT * FROM $rows AS source WHERE $position IS NULL OR $test"
# Only plain equality lets a database use an index, or Trino join by hash. Sets with a NULL go apart.
_TOUCHED = "SELECT DISTINCT true AS _is_new, $part AS $name FROM $new AS new_row"
_WHOLE_SETS = """
    SELECT source.* FROM $rows AS source
    JOIN $touched AS touched ON touched._is_new AND all_of(touched.$name = source.$part)
    UNION ALL
    SELECT * FROM $with_empty_parts AS source
"""
_WITH_EMPTY_PARTS = """
    SELECT source.* FROM $rows AS source
    JOIN $touched AS touched
        ON any_of(touched.$name IS NULL) AND all_of(touched.$name IS NOT DISTINCT FROM source.$part)
"""


@dataclass(frozen=True)
class Visit:
    """What a source with a cursor needs to know of the load that reads it."""

    now: datetime
    bookmark: Mapping[str, Any] | None = None
    reconcile: bool = False


class Cursor:
    def __init__(self, feed: Feed, columns: Sequence[SourceColumn]) -> None:
        self._feed, self._columns, source = feed, columns, feed.source
        if (column := find(columns, source.cursor)) is None:
            headers = [each.header for each in columns]
            raise Refusal(f"it has no column {source.cursor}. {choices(source.cursor, headers)}")
        self.column, kind = column, column.sql_type
        self._is_time = kind.startswith(("DATE", "TIMESTAMP"))
        if not (self._is_time or "INT" in kind or kind.startswith("DECIMAL")):
            raise Refusal(f"its cursor is {kind}, and must be a time, a date, an integer or a decimal")
        if source.look_back and self._is_time != isinstance(source.look_back, timedelta):
            fitting = "a duration, such as 1h" if self._is_time else "a number, such as 1000"
            raise Refusal(f"its cursor is {kind}, so its look_back must be {fitting}")
        # A time is compared to the microsecond and with no zone, which is how Python hands it back.
        needs_cast = self._is_time and kind not in ("TIMESTAMP", "TIMESTAMP(6)")
        self.position = try_cast(column.name, TIMESTAMP) if needs_cast else node(column.name)
        if kind == "DECIMAL":
            self.position = try_cast(column.name, ColumnType("decimal", 38, 9))

    def highest(self, rows: Sql, now: datetime) -> Sql:
        """A mistyped year must not move the mark past the present."""
        zone = "UTC" if self.column.sql_type.endswith("TIME ZONE") else self._feed.timezone
        present = now.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        has_come = sql("$position <= $present", position=self.position, present=present)
        query = "SELECT max($position) FROM $rows AS source WHERE $has_come"
        return sql(query, position=self.position, rows=rows, has_come=has_come if self._is_time else True)

    def parsed(self, mark: str | None) -> Any:
        """None if it is not of the cursor's type: the table was rebuilt, and all of it is read."""
        if mark is None:
            return None
        try:
            return datetime.fromisoformat(mark) if self._is_time else Decimal(mark)
        except (ValueError, ArithmeticError):
            return None

    def is_due(self, visit: Visit) -> bool:
        """Whether it is time to look for changes behind the mark."""
        every = self._feed.source.reconcile_every
        if visit.reconcile or not (every and visit.bookmark):
            return True
        reconciled_at = datetime.fromisoformat(visit.bookmark["reconciled_at"])
        return not reconciled_at <= visit.now < reconciled_at + every

    def up_to(self, rows: Sql, mark: Any) -> Sql:
        return self._rows(rows, sql("$position <= $mark", position=self.position, mark=constant(mark)))

    def since(self, rows: Sql, mark: Any) -> Sql:
        """A set is read whole."""
        test = sql("$position >= $start", position=self.position, start=constant(self._start(mark)))
        new, columns = self._rows(rows, test), self._set_columns
        if self._feed.sets is None:
            return new
        parts, names = [*map(_as_read, columns)], [column.name for column in columns]
        holes: dict[str, Hole] = {"rows": rows, "part": parts, "name": names}
        holes["touched"] = sql(_TOUCHED, new=new, **holes)
        return sql(_WHOLE_SETS, with_empty_parts=sql(_WITH_EMPTY_PARTS, **holes), **holes)

    def asked_since(
        self, rows: Sql, mark: Any, has_reached: Callable[[SourceColumn, Any], Sql], tidy: Collection[str]
    ) -> Sql:
        """What a database is asked for, in its own way of comparing the cursor. It may be a little more."""
        test = has_reached(self.column, self._start(mark))
        new = sql(_PLACED, rows=rows, position=self.column.name, test=test)
        parts = [column.name for column in self._columns if column.header in tidy]
        # The rows of a set that includes the cursor, as a log's does, are all on one side of the mark.
        if self._feed.sets is None or self.column.name in parts:
            return new
        holes: dict[str, Hole] = {"rows": rows, "part": parts, "name": parts}
        holes["touched"] = sql(_TOUCHED, new=new, **holes)
        return sql(_WHOLE_SETS, with_empty_parts=where(rows, "any_of($part IS NULL)", part=parts), **holes)

    def tidy_headers(self, rows: Sql, engine: Engine) -> list[str]:
        """The columns by which a database can find these rows' sets, since no value needs trimming."""

        def is_tidy(column: SourceColumn) -> bool:
            untidy = where(rows, "$read IS DISTINCT FROM $name", read=_as_read(column), name=column.name)
            return not (_is_text(column) and engine.has_rows(untidy))

        return [column.header for column in self._set_columns if is_tidy(column)]

    @property
    def _set_columns(self) -> list[SourceColumn]:
        """Text has many ways to spell a number or a time, so it cannot tell their sets apart."""
        columns = []
        for field in (each for each in self._feed.fields if each.name in (self._feed.sets or ())):
            column = next((found for each in field.headers if (found := find(self._columns, each))), None)
            if column and (field.type == TEXT or not _is_text(column)):
                columns.append(column)
        return [*dict.fromkeys(columns)]

    def _start(self, mark: Any) -> Any:
        look_back = self._feed.source.look_back
        return mark - look_back if look_back else mark

    def _rows(self, rows: Sql, test: Sql) -> Sql:
        return sql(_PLACED, rows=rows, position=self.position, test=test)


def _as_read(column: SourceColumn) -> Sql:
    return sql("nullif($text, '')", text=normalised(column.name)) if _is_text(column) else node(column.name)


def _is_text(column: SourceColumn) -> bool:
    return column.sql_type.startswith(("VARCHAR", "CHAR")) and not column.sql_type.endswith("]")
