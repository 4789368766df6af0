"""The part of a fact's load that follows the insertion of its new rows."""

from collections.abc import Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.calendar import cover_dates
from lateetl_assets.dimensions.waiting import earliest_expiry
from lateetl_assets.facts.allocation import allocate
from lateetl_assets.facts.carrying import fill_inferred
from lateetl_assets.facts.judging import changed_rows, judge
from lateetl_assets.facts.stale import stale_rows
from lateetl_assets.facts.stored import recall, units_of
from lateetl_assets.facts.truncation import truncated, truncations
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.engine import WorkTable
from lateetl_assets.warehouse.relations import among, few_among, where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, template, union_all


def update_fact(fact: FactTable, execution: Execution, also: Sequence[Value] = ()) -> None:
    """Judge the pending rows, what other tables' changes call for, and the units of the rows in `also`.

    `also` holds rows of the fact's table, which may have been altered or deleted there since.
    """
    state, engine = execution.table_state, execution.engine
    pending = engine.work_table("pending", union_all(execution.pending)) if execution.pending else None
    scope = _scope(fact, pending, execution, also)
    if scope and scope is pending and not fact.shares:
        # None of them is stored yet, so there is nothing to compare or to replace.
        engine.insert(fact.rows, fact.columns, judge(fact, scope.name, execution, uses_up=True))
        changed = None
    else:
        changed = _rewrite(fact, scope, execution, also)

    starts_afresh = bool(also or state.needs_rebuild or (changed and fact.shares))
    if execution.count_written(fact.rows, "audit_key") or starts_afresh:
        state.changed_key = execution.key
        written = where(fact.rows, "audit_key >= $first_key", first_key=execution.key)
        _follow_up(fact, written, execution)
        if starts_afresh:
            state.counts = _count_states(fact, fact.rows, execution)
        else:
            replaced = among(scope.name, fact.identity, changed.name) if scope and changed else None
            state.counts = _counts_after(fact, written, replaced, execution)
    state.next_expiry = earliest_expiry(fact.rows, {each: each.missing for each in fact.lookups}, execution)


def _rewrite(
    fact: FactTable, scope: WorkTable | None, execution: Execution, also: Sequence[Value]
) -> WorkTable | None:
    """Write the rows whose verdict or share differs from the stored one, and give them."""
    engine = execution.engine
    changed = changed_rows(fact, judge(fact, scope.name, execution), scope.name, execution) if scope else None
    for share in fact.shares if scope or also else ():
        changed = allocate(fact, share, changed, [*also, *([scope.name] if scope else [])], execution)
    if changed and (execution.table_state.counts or also):
        # Allocation reaches beyond the scope.
        with engine.having_copied(fact.rows, scope.name if scope and not fact.shares else None):
            engine.replace(fact.rows, fact.columns, fact.identity, changed.name)
    elif changed:
        engine.insert(fact.rows, fact.columns, changed.name)
    return changed


def _scope(
    fact: FactTable, pending: WorkTable | None, execution: Execution, also: Sequence[Value]
) -> WorkTable | None:
    """The rows to judge, with their natural keys: the pending ones, and those of each unit in question."""
    state, engine = execution.table_state, execution.engine
    parts = [] if pending is None else [pending.name]
    rows: list[Sql] = [where(name, "true") for name in parts]
    if state.needs_rebuild:
        rows.append(recall(fact, fact.rows))
    elif (state.counts or also) and (in_question := [*parts, *also, *stale_rows(fact, execution)]):
        if fact.follows_a_log and (parts or also):
            in_question.append(truncated(fact.rows, by=truncations([*parts, *also])))
        rows += _rivals(fact, in_question, execution)
    if len(rows) == len(parts):
        return pending
    columns: dict[str, Value] = {column.name: column for column in fact.columns}
    return engine.work_table("scope", union_all(select(columns, each) for each in rows))


def _rivals(fact: FactTable, rows: Sequence[Value], execution: Execution) -> list[Sql]:
    """The stored rows that must be judged together with these."""
    units = union_all(units_of(fact, each) for each in rows)
    distinct = execution.engine.work_table("units", sql("SELECT DISTINCT * FROM $units AS unit", units=units))
    return [recall(fact, few_among(fact.rows, fact.unit, distinct.name))] if distinct else []


def _follow_up(fact: FactTable, written: Sql, execution: Execution) -> None:
    years = sql("SELECT DISTINCT $key - $key % 10000 FROM $rows AS fact", key=[*fact.dates], rows=written)
    cover_dates((key for row in execution.engine.rows(years) for key in row), execution)
    for link in fact.links:
        for attribute in link.carry:
            fill_inferred(link.target, attribute, execution)


def _counts_after(
    fact: FactTable, written: Sql, replaced: Sql | None, execution: Execution
) -> dict[str, int]:
    before, gained = execution.table_state.counts, _count_states(fact, written, execution)
    lost = _count_states(fact, replaced, execution) if replaced is not None and before else {}
    return {name: before.get(name, 0) + count - lost.get(name, 0) for name, count in gained.items()}


def _count_states(fact: FactTable, rows: Value, execution: Execution) -> dict[str, int]:
    missing = [lookup.missing for lookup in fact.lookups]
    return execution.engine.counts(template("facts/count_states", rows=rows, missing=missing))
