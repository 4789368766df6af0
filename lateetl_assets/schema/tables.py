"""The tables that a model calls for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lateetl_assets.audit.execution import AUDIT, AUDIT_COLUMNS
from lateetl_assets.audit.expectations import RESULT_COLUMNS, RESULTS
from lateetl_assets.audit.ledger import LEDGER_TABLES
from lateetl_assets.changes.companions import companions
from lateetl_assets.changes.replaced import Past
from lateetl_assets.dimensions.calendar import days_table
from lateetl_assets.dimensions.groups import group_tables
from lateetl_assets.dimensions.hierarchies import bridge_columns
from lateetl_assets.dimensions.members import SPECIAL_MEMBERS, special_members, special_rows
from lateetl_assets.dimensions.profiles import profile_columns, span_columns
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.facts.stored import DATA_STATES
from lateetl_assets.model.calendar import DAY_COLUMNS
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.star import Star
from lateetl_assets.schema.views import DATA_STATE, DATA_STATE_COLUMNS, views
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.state import STATE, STATE_COLUMNS


@dataclass(frozen=True)
class TableDefinition:
    name: str
    columns: Columns
    first_rows: list[Row] = field(default_factory=list)
    by_date: str | None = None
    # The dimension or fact that it serves, if it serves only one.
    owner: str | None = None


def table_definitions(star: Star, audit_key: int = 0) -> Iterator[TableDefinition]:
    yield TableDefinition(STATE, STATE_COLUMNS)
    yield TableDefinition(AUDIT, AUDIT_COLUMNS)
    yield from (TableDefinition(*each) for each in LEDGER_TABLES.items())
    yield TableDefinition(RESULTS, RESULT_COLUMNS)
    yield TableDefinition(days_table(star), DAY_COLUMNS, special_rows(DAY_COLUMNS, DAY_COLUMNS))
    yield TableDefinition(DATA_STATE, DATA_STATE_COLUMNS, [(key, name) for name, key in DATA_STATES.items()])
    for dimension in star.dimensions.values():
        for name, columns, first_rows in _of_dimension(dimension, dimension in star.grouped, audit_key):
            yield TableDefinition(name, columns, first_rows, owner=dimension.name)
    for fact in star.facts.values():
        yield TableDefinition(fact.rows, fact.columns, by_date="date_key", owner=fact.name)
    # They have no owner, because a table that starts afresh keeps its past.
    for past in map(Past.of, star.tables.values()):
        yield TableDefinition(past.replaced, past.columns)
    yield from (TableDefinition(each.log, each.log_columns) for each in companions(star))


def owned_names(star: Star) -> list[str]:
    return [*(table.name for table in table_definitions(star)), *views(star)]


def _of_dimension(
    dimension: DimensionTable, has_groups: bool, audit_key: int
) -> Iterator[tuple[str, Columns, list[Row]]]:
    yield dimension.table, dimension.columns, special_members(dimension, audit_key)
    yield dimension.records, record_columns(dimension), []
    if dimension.has_profiles:
        columns = profile_columns(dimension)
        yield dimension.profiles, columns, special_rows(columns, columns)
        yield dimension.profile_spans, span_columns(dimension), []
    for bridge in dimension.hierarchies:
        yield bridge, bridge_columns(dimension), [(key, key, 0) for key in SPECIAL_MEMBERS]
    if has_groups:
        yield from ((name, columns, []) for name, columns in group_tables(dimension).items())
