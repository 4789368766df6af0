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
from lateetl_assets.warehouse.sql import Sql, constant, node, numbered, sql

_TIMES = {"date": "DATE", "timestamp": "TIMESTAMP", "timestamptz": ZONED}
_NATIVE = {
    **_TIMES,
    **{"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT", "float8": "DOUBLE"},
    "bool": "BOOLEAN",
}
# Intake's name for exact numbers that are held as text.
_ANY_DECIMAL = "DECIMAL"
_ARRAY = "ARRAY"
# The driver's change of epoch overflows on `infinity`, so that travels as a day far outside any calendar.
_WITHOUT_INFINITY = """
    CASE $time WHEN 'infinity' THEN '200000-01-01' WHEN '-infinity' THEN '4700-01-01 BC' ELSE $time END
"""
_WITH_INFINITY = """
    CASE $time
        WHEN CAST('200000-01-01' AS {0}) THEN CAST('infinity' AS {0})
        WHEN CAST('4700-01-01 (BC)' AS {0}) THEN CAST('-infinity' AS {0})
        ELSE $time
    END
"""


class PostgreSQL(Database):
    NAME, DIALECT = "postgresql", "postgres"
    # DuckDB holds several batches at once, and the usual ones have 16 MB.
    READING = (("adbc.postgresql.batch_size_hint_bytes", str(2 << 20)),)
    BEGIN = (
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        "SET LOCAL TimeZone = 'UTC'",
        "SET LOCAL client_encoding = 'UTF8'",
    )

    def columns(self, source: Source) -> list[SourceColumn]:
        fields = self._fields(source)
        return [SourceColumn(each.name, each.name, _type(dict(each.metadata.items()))) for each in fields]

    def has_reached(self, cursor: SourceColumn, start: Any) -> Sql:
        # As a bare constant, a whole number is compared without converting the column.
        start = int(start) if "INT" in cursor.sql_type else start
        return sql("$cursor >= $start", cursor=cursor.name, start=constant(start))

    def copy(
        self, source: Source, rows: Sql, columns: Sequence[SourceColumn], file: Path, local: Engine
    ) -> tuple[Sql, list[SourceColumn]]:
        carried = [*map(_carried, columns, numbered("v", columns))]
        copied = [
            replace(each, name=f"c{n}", sql_type="VARCHAR" if each.sql_type == _ARRAY else each.sql_type)
            for n, each in enumerate(columns)
        ]
        kept = {column.name: value for column, (_, value) in zip(copied, carried, strict=True)}
        return self._spill(source, rows, [sent for sent, _ in carried], kept, file, local), copied

    def _uri(self, url: str) -> str:
        return with_connect_timeout(url)


def with_connect_timeout(url: str) -> str:
    """By itself, libpq waits for ever on a host that does not answer."""
    return url if "connect_timeout=" in url else f"{url}{'&' if '?' in url else '?'}connect_timeout=30"


def _type(described: Mapping[bytes, bytes]) -> str:
    name = described[b"POSTGRESQL:type"].decode()
    if name not in ("numeric", "money"):
        return _ARRAY if name.startswith("_") else _NATIVE.get(name, "VARCHAR")
    precision, scale = divmod(int(described.get(b"POSTGRESQL:typmod", -1)) - 4, 1 << 16)
    return f"DECIMAL({precision},{scale})" if scale <= precision <= MAX_PRECISION else _ANY_DECIMAL


def _carried(column: SourceColumn, arrived: str) -> tuple[Sql, Sql]:
    """What PostgreSQL sends of a column, and what DuckDB makes of that."""
    name, held = column.name, column.sql_type
    as_text = sql("CAST($name AS TEXT)", name=name)
    if held in _TIMES.values():
        return sql(_WITHOUT_INFINITY, time=name), sql(_WITH_INFINITY.format(held), time=arrived)
    if held == _ANY_DECIMAL:
        return exp.cast(node(name), "DECIMAL"), node(arrived)
    if held.startswith("DECIMAL"):
        # Only NaN does not fit, and that is empty in any source. The driver is slow to spell numbers.
        return as_text, sql(f"TRY_CAST($text AS {held})", text=arrived)
    if held == _ARRAY:
        return sql("CAST(array_to_json($name) AS TEXT)", name=name), node(arrived)
    return as_text if column.is_text else node(name), node(arrived)
