"""New rows enter the table.

Most rows are alone in their grain and find their members, so each is written once, with the state that
its own lookups give. The few that need more are then settled like any other stored row.
"""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.facts.lookups import look_up, with_outcome
from lateetl_assets.facts.stored import as_stored, former, units_of
from lateetl_assets.model.tables import POSITION, SOURCE, FactTable
from lateetl_assets.model.types import INTEGER, TEXT
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, select, sql, template, text, union_all


def admit(fact: FactTable, source_name: str, staged: Value, execution: Execution) -> int:
    given = _given(fact, source_name, execution)
    if fact.groups:
        return _store_unjudged(fact, given, staged, "pending", execution)
    past: dict[str, Value] = {former(key.name): cast(None, INTEGER) for key in fact.member_keys}
    past |= {former("state"): cast(None, TEXT), former("reason"): cast(None, TEXT)}
    past |= {"_created_audit_key": cast(None, INTEGER), "_flags": "_flags"}
    resolved = with_outcome(fact, look_up(fact, select(given | past, staged), execution))
    judged = template("facts/first_verdict", rows=resolved, key=[link.surrogate_key for link in fact.links])
    unset: dict[str, Value] = {share.part.name: None for share in fact.shares}
    unset |= {"_is_conflict": False, "_is_held_back": False}
    return execution.engine.insert(fact.rows, fact.columns, as_stored(fact, judged, execution, unset))


def mark_rejected(fact: FactTable, source_name: str, rejected: Value, execution: Execution) -> None:
    """A rejected row holds its place in its grain: it is a correction held back, and not an absence."""
    if not fact.declared.append_only:
        placed = where(rejected, "all_of($part IS NOT NULL)", part=[p for p in fact.grain if p != SOURCE])
        _store_unjudged(fact, _given(fact, source_name, execution), placed, "rejected", execution)


def _given(fact: FactTable, source_name: str, execution: Execution) -> dict[str, Value]:
    staged: dict[str, Value] = {column.name: column for column in (*POSITION, *fact.given)}
    return staged | {SOURCE.name: text(source_name), "_received_at": execution.run.now}


def _store_unjudged(
    fact: FactTable, given: dict[str, Value], staged: Value, state: str, execution: Execution
) -> int:
    audit_key = sql("$key + _flags", key=execution.key)
    columns = given | {"_state": text(state), "audit_key": audit_key, "created_audit_key": audit_key}
    stored = [column for column in fact.columns if column.name in columns]
    return execution.engine.insert(fact.rows, stored, select(columns, staged))


def contested(fact: FactTable, execution: Execution) -> Sql:
    """The units of new rows whose first verdict may not stand."""
    new = where(fact.rows, "created_audit_key >= $first_key", first_key=execution.key)
    if fact.editions and not fact.is_wide:
        return units_of(fact, new)
    undecided = "_state = 'pending' OR ($is_wide AND _state = 'queued')"
    found = [units_of(fact, where(new, undecided, is_wide=fact.is_wide))]
    if not fact.declared.append_only:
        # One source row gives many values, so there it takes two lines to make a contest.
        rivals = (
            "min(_line) < max(_line) OR min(datafeed_key) < max(datafeed_key)"
            if fact.is_wide
            else "count(*) > 1"
        )
        repeated = template(
            "facts/repeated", rows=new, unit=fact.unit, compared=comparable(fact.unit), rivals=sql(rivals)
        )
        found.append(units_of(fact, repeated))
        if execution.table_state.counts:
            old = where(fact.rows, "created_audit_key < $first_key", first_key=execution.key)
            found.append(units_of(fact, among(old, fact.unit, new)))
    return union_all(found)
