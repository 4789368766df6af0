"""The mini-dimension of SCD types 4 and 5: each combination of values once, and who had it when."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.spans import of_members, spans
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns, keys_named
from lateetl_assets.model.types import INTEGER, TIMESTAMP, table_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, template


def profile_columns(dimension: DimensionTable) -> Columns:
    return (*keys_named(dimension.profile_key), *dimension.of_type(4, 5))


def span_columns(dimension: DimensionTable) -> Columns:
    period = table_columns(valid_from=TIMESTAMP, valid_to=TIMESTAMP, audit_key=INTEGER)
    return (*dimension.key, *keys_named(dimension.profile_key), *period)


def rebuild_profiles(
    dimension: DimensionTable, timeline: Sql, members: str | None, execution: Execution
) -> int:
    engine, attributes = execution.engine, dimension.of_type(4, 5)
    wanted = engine.work_table("profile_spans", spans(dimension, where(timeline, "_has_values"), attributes))
    holes = {"profiles": dimension.profiles, "profile_key": dimension.profile_key, "wanted": wanted.name}
    highest_key = execution.state.highest_key(dimension.profiles)
    added = engine.run(
        template("dimensions/add_profiles", attribute=attributes, highest_key=highest_key, **holes)
    )
    execution.state.issue_keys(dimension.profiles, added)
    moved = engine.work_table(
        "moved_profiles",
        template(
            "dimensions/moved_profiles",
            attribute=attributes,
            key=dimension.key,
            stored=of_members(dimension.profile_spans, dimension, members),
            first_key=execution.key,
            **holes,
        ),
    )
    if moved:
        engine.delete(dimension.profile_spans, [*dimension.key, "valid_from"], moved.name)
        engine.insert(
            dimension.profile_spans, span_columns(dimension), where(moved.name, "valid_to IS NOT NULL")
        )
    return moved.rows
