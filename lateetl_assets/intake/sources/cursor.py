"""A column that rises as a table's rows are written, and the rows before and after a mark on it."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from lateetl_assets.intake.batch import Refusal, SourceColumn
from lateetl_assets.intake.values.headers import find
from lateetl_assets.model.base import choices
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.types import TIMESTAMP
from lateetl_assets.warehouse.sql import Sql, cast, constant, node, sql
from lateetl_assets.warehouse.text import normalised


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
        self._position = cast(column.name, TIMESTAMP) if needs_cast else node(column.name)

    def highest(self, rows: Sql, now: datetime) -> Sql:
        """A mistyped year must not move the mark past the present."""
        zone = "UTC" if self.column.sql_type.endswith("TIME ZONE") else self._feed.timezone
        present = now.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
        has_come = sql("$position <= $present", position=self._position, present=present)
        query = "SELECT max($position) FROM $rows AS source WHERE $has_come"
        return sql(query, position=self._position, rows=rows, has_come=has_come if self._is_time else True)

    def parsed(self, mark: str | None, newest: object) -> Any:
        """None if it is not of the newest one's type: the table was rebuilt, and all of it is read."""
        if mark is None or newest is None:
            return None
        try:
            return datetime.fromisoformat(mark) if self._is_time else Decimal(mark)
        except (ValueError, ArithmeticError):
            return None

    def is_due(self, reconciled_at: datetime, now: datetime) -> bool:
        every = self._feed.source.reconcile
        return not (every and reconciled_at <= now < reconciled_at + every)

    def up_to(self, rows: Sql, mark: Any) -> Sql:
        return self._rows(rows, "$position IS NULL OR $position <= $mark", mark)

    def since(self, rows: Sql, mark: Any) -> Sql:
        """A row with no cursor cannot be placed, so it is always read. A set is read whole."""
        look_back = self._feed.source.look_back
        new = self._rows(
            rows, "$position IS NULL OR $position >= $mark", mark - look_back if look_back else mark
        )
        if not self._feed.sets:
            return new
        whole_sets = """
            SELECT source.* FROM $rows AS source
            JOIN (SELECT DISTINCT true AS _is_new, $part AS $name FROM $new AS new_row) AS touched
                ON touched._is_new AND all_of(touched.$name IS NOT DISTINCT FROM source.$part)
        """
        fields = (field for field in self._feed.fields if field.name in self._feed.sets)
        columns = {column: None for f in fields for h in f.headers if (column := find(self._columns, h))}
        parts = [normalised(c.name) if _is_text(c) else node(c.name) for c in columns]
        return sql(whole_sets, rows=rows, new=new, part=parts, name=[column.name for column in columns])

    def _rows(self, rows: Sql, condition: str, mark: Any) -> Sql:
        test = sql(condition, position=self._position, mark=constant(mark))
        return sql("SELECT * FROM $rows AS source WHERE $test", rows=rows, test=test)


def _is_text(column: SourceColumn) -> bool:
    return column.sql_type.startswith(("VARCHAR", "CHAR")) and not column.sql_type.endswith("]")
