"""A declared column."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lateetl_assets.model.base import Declaration, Names
from lateetl_assets.model.types import DeclaredType

Scalar = bool | int | float | datetime | date | str
Bounds = tuple[Scalar | None, Scalar | None]

FROM_PATH = "path"


class Allocation(Declaration):
    """Spread a header's amount over the lines that share `over`, in proportion to `by`."""

    over: Names = ()
    by: str | None = None


class Column(Declaration):
    type: DeclaredType
    from_: str | None = Field(None, alias="from")
    derive: str | None = None
    optional: bool = False
    nulls: Names = ()
    round: bool = False
    default: Scalar | None = None
    bounds: Bounds | Literal["profile", "norms"] | None = None
    when_empty: Literal["flag", "reject"] | None = None


class DimensionColumn(Column):
    scd: Literal[0, 1, 2, 3, 4, 5, 6] = 1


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
