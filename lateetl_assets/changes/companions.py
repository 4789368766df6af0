"""The past of a dimension's profiles and bridges, whose rows have no audit key.

Profiles and groups never change and their keys are never used again, so one that came later is in nobody's
way, and only those that go are noted. A hierarchy changes, so its new paths are noted too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lateetl_assets.changes.replaced import Past
from lateetl_assets.dimensions.groups import group_tables
from lateetl_assets.dimensions.hierarchies import bridge_columns
from lateetl_assets.dimensions.profiles import profile_columns
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns, keys_named
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, union_all

MARKS = keys_named("_sign", "_change_key")
_UNDONE = """
    SELECT $column
    FROM (
        SELECT $column, 1 AS _sign FROM $table UNION ALL SELECT $column, -_sign FROM $since AS change
    ) AS signed
    GROUP BY $column HAVING sum(_sign) > 0
"""


@dataclass(frozen=True)
class Companion:
    dimension: DimensionTable
    table: str
    columns: Columns
    is_hierarchy: bool = False

    @property
    def log(self) -> str:
        return log_of(self.table)

    @property
    def log_columns(self) -> Columns:
        return (*self.columns, *MARKS)

    def note(self, rows: Value, sign: int, key: int, engine: Engine) -> None:
        """The rows of the special members are always there."""
        real = where(rows, "$first > 0", first=self.columns[0])
        engine.insert(
            self.log, self.log_columns, select({"_sign": sign, "_change_key": key}, real, keep_all=True)
        )

    def rows_at(self, key: int) -> Sql:
        since = where(self.log, "_change_key > $key", key=key)
        if not self.is_hierarchy:
            columns: dict[str, Value] = {column.name: column for column in self.columns}
            return union_all(select(columns, each) for each in (self.table, since))
        # The paths of a first load are not noted, but their members were not there before it.
        paths = sql(_UNDONE, table=self.table, since=since, column=self.columns)
        return among(paths, self.columns[:1], Past.of(self.dimension).rows_at(key))


def log_of(table: str) -> str:
    return f"lateetl_log_{table}"


def companions(star: Star) -> Iterator[Companion]:
    for dimension in star.dimensions.values():
        if dimension.has_profiles:
            yield Companion(dimension, dimension.profiles, profile_columns(dimension))
        if dimension in star.grouped:
            yield Companion(dimension, dimension.bridge, group_tables(dimension)[dimension.bridge])
        for bridge in dimension.hierarchies:
            yield Companion(dimension, bridge, bridge_columns(dimension), is_hierarchy=True)
