"""The types that a column can have."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from lateetl_assets.model.base import choices

_SQL_NAMES = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "double": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}
MAX_PRECISION = 38
TIME_KINDS = ("timestamp", "date")
NUMBER_KINDS = ("integer", "decimal", "double")


@dataclass(frozen=True)
class ColumnType:
    kind: str
    precision: int = 0
    scale: int = 0

    @classmethod
    def parse(cls, spelling: object) -> "ColumnType":
        """
        >>> ColumnType.parse("Decimal(12, 2)").sql
        'DECIMAL(12,2)'
        """
        text = str(spelling).lower().replace(" ", "")
        if text in _SQL_NAMES:
            return cls(text)
        if decimal := re.fullmatch(r"decimal\((\d+),(\d+)\)", text):
            precision, scale = int(decimal[1]), int(decimal[2])
            if not max(scale, 1) <= precision <= MAX_PRECISION:
                raise ValueError(f"{spelling!r} needs 1 to {MAX_PRECISION} digits, and no more decimals")
            return cls("decimal", precision, scale)
        if re.fullmatch(r"decimal\(\d+", text):
            raise ValueError(f'YAML split {spelling!r} at its comma. Inside braces, quote it: "{text},2)"')
        raise ValueError(f"{spelling!r} is not a type. {choices(text, [*_SQL_NAMES, 'decimal(p,s)'])}")

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})" if self.kind == "decimal" else self.kind

    @property
    def sql(self) -> str:
        return _SQL_NAMES.get(self.kind) or str(self).upper()

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBER_KINDS

    @property
    def is_time(self) -> bool:
        return self.kind in TIME_KINDS


TEXT, INTEGER, DOUBLE, BOOLEAN, DATE, TIMESTAMP = map(ColumnType, _SQL_NAMES)

DeclaredType = Annotated[
    ColumnType,
    PlainValidator(ColumnType.parse),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "examples": [*_SQL_NAMES, "decimal(12,2)"]}),
]


@dataclass(frozen=True)
class TableColumn:
    """A column of a warehouse table."""

    name: str
    type: ColumnType
    ignore_case: bool = False

    @property
    def declared_name(self) -> str:
        """The model's name for it. An allocated amount and a group are stored under names of ours."""
        return re.sub(r"^_(.*)_(whole|list)$", r"\1", self.name)

    @property
    def is_declared(self) -> bool:
        return not self.declared_name.startswith("_")


def table_columns(**types: ColumnType) -> tuple[TableColumn, ...]:
    return tuple(TableColumn(name, column_type) for name, column_type in types.items())
