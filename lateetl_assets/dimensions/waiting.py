"""How long a row may wait in a queue."""

from collections.abc import Mapping
from datetime import datetime

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.dimension_table import Lookup
from lateetl_assets.warehouse.sql import Sql, Value, constant, sql


def has_expired(lookup: Lookup, execution: Execution) -> Sql:
    """Whether a row has waited for as long as it may."""
    if (max_wait := lookup.policy.max_wait) is None:
        return constant(False)
    return sql("_received_at <= $deadline", deadline=execution.run.now - max_wait)


def policy_now(lookup: Lookup, execution: Execution) -> Sql:
    """The policy for a row that lacks what it looks up, given how long it has waited."""
    policy = lookup.policy
    if policy.max_wait is None:
        return constant(policy.when_missing)
    expiring = "CASE WHEN $has_expired THEN $then ELSE 'queue' END"
    return sql(expiring, has_expired=has_expired(lookup, execution), then=constant(policy.then))


def is_overdue(next_expiry: str | None, now: datetime) -> bool:
    return next_expiry is not None and datetime.fromisoformat(next_expiry) <= now


def earliest_expiry(table: str, is_missing: Mapping[Lookup, Value], execution: Execution) -> str | None:
    """When the next of a table's queued rows runs out of time for something that it still waits for."""
    waits = {each: max_wait for each in is_missing if (max_wait := each.policy.max_wait) is not None}
    if not waits:
        return None
    query = """
        SELECT min(CASE WHEN $missing AND NOT $has_expired THEN _received_at END)
        FROM $table WHERE _state = 'queued'
    """
    missing = [is_missing[lookup] for lookup in waits]
    expired = [has_expired(lookup, execution) for lookup in waits]
    [oldest] = execution.engine.rows(sql(query, table=table, missing=missing, has_expired=expired))
    expiries = [since + max_wait for since, max_wait in zip(oldest, waits.values(), strict=True) if since]
    return min(expiries).isoformat() if expiries else None
