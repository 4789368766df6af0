"""How a fact's rows are kept: all in one table, each with its state.

A row that points to its member does not repeat the member's natural key, which keeps the table
small. `recall` puts those keys back.
"""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import INTEGER, TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, select, sql, template

# A row in any other state has no keys. Three states are not counted here: `pending` lasts only within a
# load, and `rejected` and `filtered` hold the place of a row that is counted where its raw values are kept.
IS_LOADED = "_state IN ('active', 'superseded')"
DATA_STATES = {"active": 1, "superseded": 2}


def public_columns(fact: FactTable) -> dict[str, Value]:
    names = [*fact.shown, *(key.name for key in fact.member_keys), *fact.dates]
    columns: dict[str, Value] = {
        name: name for name in (*names, "datafeed_key", "audit_key", "created_audit_key")
    }
    if fact.values or fact.groups or fact.translations:
        state_key = sql("CASE _state WHEN 'active' THEN $active ELSE $superseded END", **DATA_STATES)
        columns["data_state_key"] = cast(state_key, INTEGER)
    return columns


def recall(fact: FactTable, rows: Value) -> Sql:
    """Stored rows with everything that their source gave."""
    links = list(dict.fromkeys(fact.recoverable.values()))
    parts = {
        name: link.target.key[[part.name for part in link.key].index(name)]
        for name, link in fact.recoverable.items()
    }
    return template(
        "facts/recall",
        rows=rows,
        kept=[column for column in fact.columns if column.name not in parts],
        natural_key=[*parts],
        owner=[f"_{link.name}" for link in fact.recoverable.values()],
        part=[*parts.values()],
        dimension=[link.target.table for link in links],
        member=[f"_{link.name}" for link in links],
        dimension_key=[link.target.surrogate_key for link in links],
        link_key=[link.surrogate_key for link in links],
    )


def as_stored(fact: FactTable, rows: Value, execution: Execution) -> Sql:
    """Judged rows as the table keeps them."""
    is_loaded = node("_is_loaded")
    rows = select({"_is_loaded": sql(IS_LOADED)}, rows, keep_all=True)
    stamp = sql("$key + $flags", key=execution.key, flags=_indicators(fact, is_loaded))
    rows, audit_key = select({"_audit_key": stamp}, rows, keep_all=True), "_audit_key"
    columns: dict[str, Value] = {column.name: column for column in fact.columns}
    for key in fact.member_keys:
        columns[key.name] = sql("CASE WHEN $is_loaded THEN $key END", is_loaded=is_loaded, key=key)
    columns |= {name: unless_recoverable(name, link, is_loaded) for name, link in fact.recoverable.items()}
    for part in (share.part for share in fact.shares):
        columns[part.name] = sql("CASE WHEN _state = 'active' THEN $part END", part=part)
    columns["audit_key"] = audit_key
    columns["created_audit_key"] = sql("coalesce(_created_audit_key, $audit_key)", audit_key=audit_key)
    return select(columns, rows)


def stored_value(fact: FactTable, name: str) -> Value:
    """What the table keeps of a row's column, whether or not the row has been recalled."""
    link = fact.recoverable.get(name)
    return unless_recoverable(name, link, sql(IS_LOADED)) if link else name


def unless_recoverable(natural_key: str, link: Link, is_loaded: Sql) -> Sql:
    return sql(
        "CASE WHEN $missing OR NOT ($is_loaded AND $key > 0) THEN $natural_key END",
        missing=link.missing,
        is_loaded=is_loaded,
        key=link.surrogate_key,
        natural_key=natural_key,
    )


def _indicators(fact: FactTable, is_loaded: Sql) -> Sql:
    keys = [link.surrogate_key for link in (*fact.links, *fact.groups)]
    holes: dict[str, Value | list[str]] = {
        "is_loaded": is_loaded,
        "policy": [lookup.applied for lookup in fact.lookups],
        "key": keys,
        "any_key": [key.name for key in fact.member_keys],
        "former_key": [former(key.name) for key in fact.member_keys],
    }
    conditions = {
        Indicator.has_unknown_member: """
            $is_loaded AND (any_of($policy = 'unknown') OR any_of(coalesce($key, -1) = -1))
        """,
        Indicator.has_inferred_member: """
            $is_loaded AND any_of($policy = 'infer') AND all_of($key IS NOT NULL)
        """,
        Indicator.was_queued: "_former_state = 'queued' AND _state <> 'queued'",
        Indicator.was_rekeyed: """
            $is_loaded AND _former_state IN ('active', 'superseded')
            AND any_of($any_key IS DISTINCT FROM $former_key)
        """,
    }
    return flags(
        {indicator: sql(condition, **holes) for indicator, condition in conditions.items()}, "_flags"
    )


def former(column: str) -> str:
    """The working column that holds what an earlier execution stored in this one."""
    return f"_former_{column.lstrip('_')}"


def former_columns(fact: FactTable) -> dict[str, TableColumn]:
    """What a row's next verdict depends on, of its last one."""
    names = {
        "_state",
        "_reason",
        *(key.name for key in fact.member_keys),
        *(each.missing for each in fact.lookups),
    }
    return {former(column.name): column for column in fact.columns if column.name in names}


def units_of(fact: FactTable, rows: Value) -> Sql:
    """The units that these rows belong to."""
    return sql("SELECT $unit FROM $rows AS member", unit=fact.unit, rows=rows)
