"""The periods during which some of a member's attributes stay the same."""

from lateetl_assets.dimensions.time import BEGINNING, END
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.warehouse.relations import among
from lateetl_assets.warehouse.sql import Sql, Value, template


def spans(dimension: DimensionTable, timeline: Value, tracked: Columns) -> Sql:
    return template(
        "dimensions/spans",
        timeline=timeline,
        key=dimension.key,
        tracked=tracked,
        beginning=BEGINNING,
        end=END,
    )


def of_members(table: str, dimension: DimensionTable, members: str | None) -> Value:
    """A table's rows for the members in a work table, or with None for everyone."""
    return among(table, dimension.key, members) if members else table
