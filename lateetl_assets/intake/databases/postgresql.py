"""PostgreSQL. Its driver garbles some types and values, so those travel as text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlglot import exp

from lateetl_assets.intake.batch import SourceColumn
from lateetl_assets.intake.databases.database import Database
from lateetl_assets.intake.values.cells import ZONED
from lateetl_assets.model.source import Source
from lateetl_assets.model.types import MAX_PRECISION
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, constant, node, select, sql

_TIMES = {"date": "DATE", "timestamp": "TIMESTAMP", "timestamptz": ZONED}
_NATIVE = {
    **_TIMES,
    **{"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT", "float8": "DOUBLE"},
    "bool": "BOOLEAN",
}
# Intake's name for exact numbers that are held as text.
_ANY_DECIMAL = "DECIMAL"
_ARRAY = "ARRAY"


class PostgreSQL(Database):
    NAME, DIALECT = "postgresql", "postgres"
    BEGIN = (
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        "SET LOCAL TimeZone = 'UTC'",
        "SET LOCAL client_encoding = 'UTF8'",
    )

    def columns(self, source: Source) -> list[SourceColumn]:
        return [SourceColumn(each.name, each.name, _type(each.metadata)) for each in self._schema(source)]

    def has_reached(self, cursor: SourceColumn, start: Any) -> Sql:
        # As a bare constant, a whole number is compared without converting the column.
        start = int(start) if "INT" in cursor.sql_type else start
        return sql("$cursor >= $start", cursor=cursor.name, start=constant(start))

    def copy(
        self, source: Source, rows: Sql, columns: Sequence[SourceColumn], file: Path, local: Engine
    ) -> tuple[Sql, list[SourceColumn]]:
        sent: list[Sql] = []
        values, copied = {}, []
        for place, column in enumerate(columns):
            parts, values[f"c{place}"] = _carried(column, f"v_{len(sent)}", f"v_{len(sent) + 1}")
            sent += parts
            held = "VARCHAR" if column.sql_type == _ARRAY else column.sql_type
            copied.append(replace(column, name=f"c{place}", sql_type=held))
        return select(values, self._spill(source, rows, sent, file)), copied

    def _uri(self, url: str) -> str:
        """By itself, libpq waits for ever on a host that does not answer."""
        return url if "connect_timeout=" in url else f"{url}{'&' if '?' in url else '?'}connect_timeout=30"


def _type(described: Mapping[bytes, bytes]) -> str:
    name = described[b"POSTGRESQL:type"].decode()
    if name not in ("numeric", "money"):
        return _ARRAY if name.startswith("_") else _NATIVE.get(name, "VARCHAR")
    precision, scale = divmod(int(described.get(b"POSTGRESQL:typmod", -1)) - 4, 1 << 16)
    return f"DECIMAL({precision},{scale})" if scale <= precision <= MAX_PRECISION else _ANY_DECIMAL


def _carried(column: SourceColumn, first: str, second: str) -> tuple[list[Sql], Sql]:
    """What PostgreSQL sends of a column, and how DuckDB puts that together again."""
    name, held = column.name, column.sql_type
    if held in _TIMES.values():
        # The driver's change of epoch overflows on `infinity`.
        finite = sql("CASE WHEN isfinite($name) THEN $name END", name=name)
        endless = sql("CASE WHEN NOT isfinite($name) THEN CAST($name AS TEXT) END", name=name)
        return [finite, endless], sql(f"coalesce($a, CAST($b AS {held}))", a=first, b=second)
    if held == _ANY_DECIMAL:
        return [exp.cast(node(name), "DECIMAL")], node(first)
    if held.startswith("DECIMAL"):
        # Only NaN does not fit, and that is empty in any source.
        return [node(name)], sql(f"TRY_CAST($text AS {held})", text=first)
    if held == _ARRAY:
        return [sql("CAST(array_to_json($name) AS TEXT)", name=name)], node(first)
    return [sql("CAST($name AS TEXT)", name=name) if column.is_text else node(name)], node(first)
