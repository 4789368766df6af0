"""SQLite. Any value may be in any column, which its driver cannot carry, so each travels as its literal."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.databases.database import ROWS, Database
from lateetl_assets.intake.values.headers import find
from lateetl_assets.model.source import SQLITE, Source
from lateetl_assets.model.types import TEXT
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, cast, numbered, select, sql, text

# A cursor that is text holds ISO times.
_TIME_AS_TEXT = "TIMESTAMP AS TEXT"
_CURSOR_TYPES = {"integer": "BIGINT", "real": "DOUBLE", "text": _TIME_AS_TEXT, "blob": "BLOB"}
# The narrowest type that holds all of a column's literals.
_HELD = """
    CASE
        WHEN bool_or(ends_with($literal, '''')) THEN 'VARCHAR'
        WHEN NOT bool_or(contains($literal, '.')) THEN 'BIGINT'
        WHEN bool_or(regexp_full_match($literal, '-?[0-9]{16,}')) THEN 'DECIMAL'
        ELSE 'DOUBLE'
    END
"""
_UNQUOTED = "CASE WHEN starts_with($v, '''') THEN replace($v[2:-2], '''''', '''') ELSE nullif($v, 'NULL') END"


class SQLite(Database):
    NAME = DIALECT = "sqlite"
    BEGIN = ("PRAGMA busy_timeout = 60000", "BEGIN")

    def columns(self, source: Source) -> list[SourceColumn]:
        columns = [SourceColumn(each.name, each.name) for each in self._fields(source)]
        if cursor := find(columns, source.cursor):
            first = "SELECT typeof($cursor) FROM $rows WHERE $cursor IS NOT NULL LIMIT 1"
            found = self.rows(self._over(source, sql(first, cursor=cursor.name, rows=ROWS)))
            kind = found[0][0] if found else "text" if isinstance(source.look_back, timedelta) else "integer"
            columns[columns.index(cursor)] = replace(cursor, sql_type=_CURSOR_TYPES[kind])
        return columns

    def has_reached(self, cursor: SourceColumn, start: Any) -> Sql:
        # Whatever its separator and its offset, a later time sorts after the day before.
        is_time = isinstance(start, datetime)
        bound = text(str(start.date() - timedelta(days=start.toordinal() > 1))) if is_time else int(start)
        return sql("$cursor >= $bound", cursor=cursor.name, bound=bound)

    def copy(
        self, source: Source, rows: Sql, columns: Sequence[SourceColumn], file: Path, local: Engine
    ) -> tuple[Sql, list[SourceColumn]]:
        sent, literals = [sql("quote($name)", name=each.name) for each in columns], numbered("v", columns)
        kept = {name: cast(name, TEXT) for name in literals}
        spilled = self._spill(source, rows, sent, kept, file, local)
        held = [sql(_HELD, literal=each) for each in literals]
        [types] = local.rows(sql("SELECT $held FROM $rows AS source", held=held, rows=spilled))
        copied = [SourceColumn(each.header, f"c{n}", types[n]) for n, each in enumerate(columns)]
        values = {
            column.name: sql(
                f"CAST({_UNQUOTED} AS {column.sql_type.replace('DECIMAL', 'VARCHAR')})", v=literal
            )
            for column, literal in zip(copied, literals, strict=True)
        }
        return select(values, spilled), copied

    def _uri(self, url: str) -> str:
        return f"{Path(url.removeprefix(SQLITE)).as_uri()}?mode=ro"
