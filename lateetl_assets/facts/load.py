"""The part of a fact's load that follows the admission of its new rows."""

from collections.abc import Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.calendar import cover_dates
from lateetl_assets.dimensions.waiting import earliest_expiry
from lateetl_assets.facts.admit import contested
from lateetl_assets.facts.allocation import allocate
from lateetl_assets.facts.carrying import fill_inferred
from lateetl_assets.facts.settle import settle
from lateetl_assets.facts.stale import stale_rows
from lateetl_assets.facts.stored import units_of
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.sql import Value, sql, template, union_all


def update_fact(fact: FactTable, execution: Execution, also: Sequence[Value] = ()) -> None:
    """Settle what new rows contest, what other tables' changes call for, and the units of the rows in `also`.

    `also` holds rows of the fact's table, which may have been deleted from it since.
    """
    state = execution.table_state
    units = [units_of(fact, rows) for rows in also]
    if execution.counts["rows_received"] or execution.counts["rows_replayed"]:
        units.append(contested(fact, execution))
    if state.counts:
        units += [units_of(fact, rows) for rows in stale_rows(fact, execution)]
    if not (units or state.needs_rebuild):
        return
    former_rows = settle(fact, None if state.needs_rebuild else union_all(units), execution)
    for share in fact.shares:
        allocate(fact, share, [*also, *filter(None, [former_rows])], execution)
    if execution.count_written(fact.rows, "audit_key") or also:
        state.changed_key = execution.key
        _follow_up(fact, execution)
        state.counts = _count_states(fact, execution)
    state.next_expiry = earliest_expiry(fact.rows, {each: each.missing for each in fact.lookups}, execution)


def _follow_up(fact: FactTable, execution: Execution) -> None:
    dates = sql(
        "SELECT DISTINCT $date_key FROM $rows WHERE audit_key >= $first_key",
        date_key=[sql("$key - $key % 10000", key=key) for key in fact.dates],
        rows=fact.rows,
        first_key=execution.key,
    )
    cover_dates((key for row in execution.engine.rows(dates) for key in row), execution)
    for link in fact.links:
        for attribute in link.carry:
            fill_inferred(link.target, attribute, execution)


def _count_states(fact: FactTable, execution: Execution) -> dict[str, int]:
    missing = [lookup.missing for lookup in fact.lookups]
    return execution.engine.counts(template("facts/count_states", rows=fact.rows, missing=missing))
