"""A declared column."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, ValidationInfo, field_validator

from lateetl_assets.model.base import Declaration, Description, Headers, Names, Prose
from lateetl_assets.model.expression import Expression
from lateetl_assets.model.types import ColumnType, DeclaredType

Scalar = bool | int | float | Decimal | datetime | date | str
Bounds = tuple[Scalar | None, Scalar | None]

FROM_PATH = "path"


class Allocation(Declaration):
    """Spread a header's amount over the lines that share `over`, in proportion to `by`."""

    over: Names = ()
    by: str | None = None


class Column(Declaration):
    type: DeclaredType
    description: Description = Field(default_factory=Prose)
    from_: Headers | None = Field(None, alias="from")
    derive: Expression | None = None
    optional: bool = False
    nulls: Names = ()
    round: bool = False
    default: Scalar | None = None
    bounds: Bounds | Literal["profile", "norms"] | None = None
    when_empty: Literal["flag", "reject"] | None = None

    @field_validator("default")
    @classmethod
    def _default_fits(cls, default: Scalar | None, info: ValidationInfo) -> Scalar | None:
        column_type = info.data.get("type")
        if column_type is None or (column_type.is_time and default == FROM_PATH):
            return default
        typed: Scalar | None = _typed(default, column_type)
        return typed

    @field_validator("bounds")
    @classmethod
    def _bounds_fit(cls, bounds: Bounds | str | None, info: ValidationInfo) -> Bounds | str | None:
        if not isinstance(bounds, tuple) or "type" not in info.data:
            return bounds
        low, high = (_typed(bound, info.data["type"]) for bound in bounds)
        if low is not None and high is not None and low > high:
            raise ValueError(f"the lower bound {low} is above the upper bound {high}")
        return low, high


def _typed(value: Scalar | None, column_type: ColumnType) -> Any:
    exact = Field(max_digits=column_type.precision or None, decimal_places=column_type.scale)
    python_types: dict[str, Any] = {
        "text": str,
        "integer": int,
        "decimal": Annotated[Decimal, exact],
        "double": float,
        "boolean": bool,
        "date": date,
        "timestamp": datetime,
    }
    try:
        return (
            None if value is None else TypeAdapter(python_types[column_type.kind]).validate_python(str(value))
        )
    except ValidationError:
        raise ValueError(f"{value!r} does not fit the type {column_type}") from None


def _number(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


class DimensionColumn(Column):
    scd: Annotated[Literal[0, 1, 2, 3, 4, 5, 6], BeforeValidator(_number)] = 1


class FactColumn(Column):
    codeset: str | None = None
    allocate: Allocation | None = None


def _spelled_out(column: object) -> object:
    return column if isinstance(column, dict | Column) else {"type": column}


DimensionColumns = dict[
    str,
    Annotated[DimensionColumn, BeforeValidator(_spelled_out, json_schema_input_type=DimensionColumn | str)],
]
FactColumns = dict[
    str, Annotated[FactColumn, BeforeValidator(_spelled_out, json_schema_input_type=FactColumn | str)]
]
