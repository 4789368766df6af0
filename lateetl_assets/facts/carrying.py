"""Attributes that facts carry for their inferred members, until the real record comes."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.dimensions.time import lookup_time
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.warehouse.sql import sql, template, union_all


def fill_inferred(dimension: DimensionTable, attribute: str, execution: Execution) -> None:
    """Every fact that carries the attribute has a say, so it does not matter which loads first."""
    offers = union_all(
        sql(
            """
            SELECT $link_key AS member_key, $time AS event_at, $column AS value
            FROM $rows WHERE $missing AND _state = 'active' AND $column IS NOT NULL
            """,
            link_key=link.surrogate_key,
            time=lookup_time(fact.event_at, fact.timezone),
            column=link.carry[attribute],
            rows=fact.rows,
            missing=link.missing,
        )
        for fact in execution.warehouse.star.facts.values()
        for link in fact.links
        if link.target is dimension and attribute in link.carry
    )
    audit_key = int(execution.key + Indicator.has_inferred_member)
    holes = {"dimension": dimension.table, "surrogate_key": dimension.surrogate_key, "attribute": attribute}
    if execution.engine.run(template("facts/carry", offers=offers, audit_key=audit_key, **holes)):
        execution.stamped({audit_key: 0})
