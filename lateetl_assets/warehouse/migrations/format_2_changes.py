"""Format 2 keeps the rows that were replaced. Its changes start with the balance at the upgrade.

Format 1 noted only when a fact left the queue or got other keys. Each such move becomes the row before it.
"""

from lateetl_assets.model.types import INTEGER, TEXT, TableColumn, table_columns
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.migrations.stored import next_audit_key, stored_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Value, cast, select, template, text
from lateetl_assets.warehouse.state import State

_ROWS, _RECORDS, _REPLACED = "lateetl_rows_", "lateetl_records_", "lateetl_replaced_"
_SPANS, _GROUPS = "lateetl_profile_spans_", "lateetl_groups_"
_MARKS = table_columns(_replaced_key=INTEGER, _cause=TEXT, _next_0=INTEGER)


def start_changes(engine: Engine, state: State) -> None:
    codesets = {f"codeset_{name}".lower() for name in state.get("model").get("codesets", {})}
    for table in [*engine.columns()]:
        if table.startswith(_ROWS):
            _of_fact(engine, table.removeprefix(_ROWS))
        elif table.startswith(_RECORDS):
            name = table.removeprefix(_RECORDS)
            columns = (*stored_columns(engine, name if name.lower() in codesets else f"dim_{name}"), *_MARKS)
            engine.upgrade_table(_REPLACED + name, columns, engine.listed(columns, []))
        elif table.startswith(_SPANS):
            _start_log(engine, f"dim_{table.removeprefix(_SPANS)}_profile")
        elif table.startswith(_GROUPS):
            _start_log(engine, f"bridge_{table.removeprefix(_GROUPS)}")
    engine.drop_outdated("lateetl_moves")
    state.set("first change key", next_audit_key(state))


def _start_log(engine: Engine, table: str) -> None:
    columns = (*stored_columns(engine, table), *table_columns(_sign=INTEGER, _change_key=INTEGER))
    engine.upgrade_table(f"lateetl_log_{table}", columns, engine.listed(columns, []))


def _of_fact(engine: Engine, name: str) -> None:
    stored = stored_columns(engine, _ROWS + name)
    marks = (
        *_MARKS,
        TableColumn("_next_1", INTEGER),
        *(TableColumn("_next_2", TEXT) for each in stored if each.name == "_name"),
    )
    keys = [each.name for each in stored if each.type == INTEGER and each.name.endswith("_key")]
    moved = template(
        "warehouse/migrations/format_1_moves",
        rows=_ROWS + name,
        moves=where("lateetl_moves", "lower(table_name) = $name", name=text(name.lower())),
        kept=[each for each in stored if each.name not in (*keys, "_state", "_reason")],
        identity=[each for each in stored if each.name in ("datafeed_key", "_line", "_name")],
        key=keys,
        pattern=[text(f";{key.lower()}=") for key in keys],
    )
    empty: dict[str, Value] = {each.name: cast(None, each.type) for each in marks[1:]}
    engine.upgrade_table(_REPLACED + name, (*stored, *marks), select(empty, moved, keep_all=True))
