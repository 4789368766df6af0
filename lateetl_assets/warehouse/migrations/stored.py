"""What a warehouse itself says about its layout."""

from collections.abc import Iterable

from lateetl_assets.model.types import INTEGER, TEXT, ColumnType, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.state import State


def stored_columns(engine: Engine, table: str) -> tuple[TableColumn, ...]:
    columns = next(each for name, each in engine.columns().items() if name.lower() == table.lower())
    return tuple(TableColumn(name, _column_type(kind.upper())) for name, kind in columns.items())


def key_among(columns: Iterable[TableColumn], key: Iterable[str], ignore_case: bool) -> list[TableColumn]:
    names = {name.lower() for name in key}
    parts = (each for each in columns if each.name.lower() in names)
    return [TableColumn(each.name, each.type, ignore_case and each.type == TEXT) for each in parts]


def next_audit_key(state: State) -> int:
    return (state.highest_key("dim_audit") + 1) * 10_000


def _column_type(kind: str) -> ColumnType:
    if kind.startswith(("VARCHAR", "ENUM")):
        return TEXT
    return INTEGER if kind == "BIGINT" else ColumnType.parse(kind)
