"""What a warehouse itself says about its layout."""

from lateetl_assets.model.types import TEXT, ColumnType, TableColumn
from lateetl_assets.warehouse.engine import Engine

_TYPES = {"BIGINT": "integer", "TIMESTAMP(6)": "timestamp"}


def stored_columns(engine: Engine, table: str) -> tuple[TableColumn, ...]:
    columns = next(each for name, each in engine.columns().items() if name.lower() == table.lower())
    return tuple(TableColumn(name, _column_type(kind.upper())) for name, kind in columns.items())


def _column_type(kind: str) -> ColumnType:
    return TEXT if kind.startswith(("VARCHAR", "ENUM")) else ColumnType.parse(_TYPES.get(kind, kind))
