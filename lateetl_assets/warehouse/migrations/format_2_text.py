"""Format 2 stores text composed and without invisible marks, so keys that looked alike become one.

What was received is mended here. The next load works out the rest again, and audits what moves.
"""

from typing import Any, NamedTuple

from lateetl_assets.model.types import TEXT, TableColumn
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.migrations.stored import key_among, next_audit_key, stored_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, select, sql, template
from lateetl_assets.warehouse.state import State
from lateetl_assets.warehouse.text import normalised

_RECORDS, _ROWS = "lateetl_records_", "lateetl_rows_"
_RECEIVED = (_RECORDS, _ROWS, "lateetl_entry_lists_")
_SPANS = "lateetl_profile_spans_"


class _Dimension(NamedTuple):
    name: str
    table: str
    key: list[str]
    ignore_case: bool


def normalise_text(engine: Engine, state: State) -> None:
    tables = [*engine.columns()]
    mended = [_mend(engine, table) for table in tables if table.startswith((*_RECEIVED, _SPANS))]
    model = state.get("model")
    dimensions = _dimensions(model, tables)
    merged = {each.name: each.table for each in dimensions if _merge_members(engine, *each)}
    facts = [name + suffix for name in model.get("facts", {}) for suffix in ("", "_header")]
    for name in (*(each.name for each in dimensions), *facts) if merged or any(mended) else ():
        if own := state.get(f"table {name}"):
            if name in merged:
                own |= _after_merge(engine, state, name, merged[name], own.get("counts", {}))
            state.set(f"table {name}", own | {"needs_rebuild": True})


def _after_merge(
    engine: Engine, state: State, name: str, table: str, counts: dict[str, int]
) -> dict[str, Any]:
    """The versions that are left over stay until every fact has loaded again, and let go of them."""
    counting = template("warehouse/migrations/format_2_count_versions", dimension=table, key=f"{name}_key")
    counts = counts | engine.counts(counting)
    return {"has_retired_versions": True, "changed_key": next_audit_key(state), "counts": counts}


def _mend(engine: Engine, table: str) -> bool:
    columns = stored_columns(engine, table)
    texts = [each for each in columns if each.type == TEXT and each.name not in ("_state", "_reason")]
    if not engine.has_rows(where(table, "$differs", differs=_differs(texts))):
        return False
    if table.startswith(_SPANS):
        # Those of two members could overlap.
        rows = where(table, "NOT $differs", differs=_differs(texts))
    else:
        rows = select({each.name: _normal(each) if each in texts else each for each in columns}, table)
    engine.upgrade_table(table, columns, rows, by_date="date_key" if table.startswith(_ROWS) else None)
    return True


def _dimensions(model: dict[str, Any], tables: list[str]) -> list[_Dimension]:
    found = [
        _Dimension(name, f"dim_{name}", each["key"], each.get("ignore_case", False))
        for name, each in model.get("dimensions", {}).items()
    ]
    found += [
        _Dimension(f"codeset_{name}", f"codeset_{name}", ["source", "code"], each.get("ignore_case", False))
        for name, each in model.get("codesets", {}).items()
    ]
    if f"{_RECORDS}metadata" in tables and "metadata" not in model.get("dimensions", {}):
        found.append(_Dimension("metadata", "dim_metadata", ["source", "name"], True))
    return found


def _merge_members(engine: Engine, name: str, table: str, key_names: list[str], ignore_case: bool) -> bool:
    columns = stored_columns(engine, table)
    key = key_among(columns, key_names, ignore_case)
    texts = [each for each in key if each.type == TEXT]
    if not engine.has_rows(where(table, "$differs", differs=_differs(texts))):
        return False
    changed = {"valid_to", "is_current", *(each.name for each in texts)}
    versions = template(
        "warehouse/migrations/format_2_members",
        dimension=table,
        surrogate_key=f"{name}_key",
        key=key,
        compared=comparable(key),
        text=texts,
        normal=[_normal(each) for each in texts],
        kept=[each for each in columns if each.name not in changed],
    )
    engine.upgrade_table(table, columns, versions)
    return True


def _normal(column: Value) -> Sql:
    """A value of nothing but marks is left, because it may be a key."""
    return sql("coalesce(nullif($normal, ''), $column)", normal=normalised(column), column=column)


def _differs(texts: list[TableColumn]) -> Sql:
    return sql("coalesce(any_of($normal <> $text), false)", normal=[*map(_normal, texts)], text=texts)
