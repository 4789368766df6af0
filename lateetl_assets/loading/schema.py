"""The tables that a model calls for, and making the warehouse have them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lateetl_assets.audit.execution import AUDIT, AUDIT_COLUMNS, Execution, Run
from lateetl_assets.audit.ledger import LEDGER_TABLES
from lateetl_assets.dimensions.calendar import CALENDAR, CALENDAR_COLUMNS
from lateetl_assets.dimensions.groups import group_tables
from lateetl_assets.dimensions.members import special_members, special_rows
from lateetl_assets.dimensions.profiles import profile_columns, span_columns
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.loading.views import DATA_STATE, DATA_STATE_COLUMNS, DATA_STATES, views
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import Columns
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.opening import FORMAT_VERSION, Warehouse
from lateetl_assets.warehouse.state import STATE, STATE_COLUMNS


@dataclass(frozen=True)
class TableDefinition:
    name: str
    columns: Columns
    first_rows: list[Row] = field(default_factory=list)
    by_date: str | None = None


def table_definitions(star: Star, audit_key: int = 0) -> Iterator[TableDefinition]:
    yield TableDefinition(STATE, STATE_COLUMNS)
    yield TableDefinition(AUDIT, AUDIT_COLUMNS)
    yield from (TableDefinition(*each) for each in LEDGER_TABLES.items())
    yield TableDefinition(CALENDAR, CALENDAR_COLUMNS, special_rows(CALENDAR_COLUMNS, CALENDAR_COLUMNS))
    yield TableDefinition(DATA_STATE, DATA_STATE_COLUMNS, [(key, name) for name, key in DATA_STATES.items()])
    for dimension in star.dimensions.values():
        yield TableDefinition(dimension.table, dimension.columns, special_members(dimension, audit_key))
        yield TableDefinition(dimension.records, record_columns(dimension))
        if dimension.has_profiles:
            columns = profile_columns(dimension)
            yield TableDefinition(dimension.profiles, columns, special_rows(columns, columns))
            yield TableDefinition(dimension.profile_spans, span_columns(dimension))
        if dimension in star.grouped:
            yield from (TableDefinition(*each) for each in group_tables(dimension).items())
    for fact in star.facts.values():
        yield TableDefinition(fact.rows, fact.columns, by_date="date_key")


def ensure_schema(warehouse: Warehouse, run: Run) -> None:
    star, engine = warehouse.star, warehouse.engine
    if warehouse.state.get("model version") == star.version:
        return
    existing = engine.columns()
    with warehouse.transaction():
        execution = Execution(warehouse, run, "", "model")
        for table in table_definitions(star, execution.key):
            if table.name not in existing:
                engine.create_table(table.name, table.columns, by_date=table.by_date)
                engine.insert_values(table.name, table.columns, table.first_rows)
        for name, query in views(star).items():
            engine.create_view(name, query)
        execution.record()
        warehouse.state.set("format", FORMAT_VERSION)
        warehouse.state.set("model version", star.version)
