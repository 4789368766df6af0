"""New rows enter the table, and each is written once.

Most are alone in their grain, so their own lookups decide their state and they go straight in. The
others are left pending, to be judged together with their rivals before the execution ends.
"""

from collections.abc import Iterator

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.members import infer_members
from lateetl_assets.facts.complete_rows import complete, count_if_many, unwritten
from lateetl_assets.facts.lookups import look_up, with_outcome
from lateetl_assets.facts.partial_rows import whole_rows
from lateetl_assets.facts.stored import as_stored, former_columns, units_of
from lateetl_assets.facts.supersession import with_rivals
from lateetl_assets.facts.truncation import truncated, truncations
from lateetl_assets.intake.values.raw import STORED_KEY, has_key
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.layout import POSITION, SOURCE
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import INTEGER
from lateetl_assets.warehouse.relations import among, few_among, not_among, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, select, sql, template, text, union_all


def insert_new(fact: FactTable, source_name: str, staged: Value, execution: Execution) -> None:
    rows = _received(fact, source_name, staged)
    meets_other_sources = fact.merge and len(fact.feeds) > 1
    if meets_other_sources or fact.groups or fact.shares or (fact.editions and not fact.is_wide):
        _leave_pending(fact, rows, "pending", execution)
        return
    if fact.follows_a_log:
        # A truncation has no unit. It is pending so that the rows before it are judged again.
        _leave_pending(fact, where(rows, "_truncated"), "pending", execution)
        rows = _received(fact, source_name, where(staged, "NOT _truncated"))
    contests = list(_contests(fact, rows, execution))
    alone = whole_rows(fact, rows, are_alone=True)
    if contests and (contested := execution.engine.work_table("contested", union_all(contests))):
        _leave_pending(fact, among(rows, fact.unit, contested.name), "pending", execution)
        alone = not_among(alone, fact.unit, contested.name)
    _insert_alone(fact, alone, execution)


def hold_places(fact: FactTable, source_name: str, set_aside: Value, execution: Execution) -> None:
    """A rejected row is a correction held back, and a filtered one a correction that ends its fact."""
    grain = [] if fact.declared.append_only else [part for part in fact.grain if part != SOURCE]
    # A log has no corrections, but a row whose text is gone must be known by its values if it comes again.
    is_needed = has_key("_raw", STORED_KEY) if fact.declared.append_only else True
    placed = where(set_aside, "$is_needed AND all_of($part IS NOT NULL)", is_needed=is_needed, part=grain)
    for state, is_filtered in (("rejected", False), ("filtered", True)):
        rows = where(placed, "_is_filtered = $is_filtered", is_filtered=is_filtered)
        _leave_pending(fact, _received(fact, source_name, rows), state, execution)


def _received(fact: FactTable, source_name: str, staged: Value) -> Sql:
    columns: dict[str, Value] = {column.name: column for column in (*POSITION, *fact.given)}
    columns |= {SOURCE.name: text(source_name), "_received_at": "_received_at", "_flags": "_flags"}
    return select(columns, staged)


def _leave_pending(fact: FactTable, rows: Sql, state: str, execution: Execution) -> None:
    audit_key = sql("$key + _flags", key=execution.key)
    columns: dict[str, Value] = {column.name: cast(None, column.type) for column in fact.columns}
    columns |= {column.name: column for column in fact.received}
    columns |= {"_received_at": "_received_at", "_state": text(state)}
    execution.pending.append(select(columns | {"audit_key": audit_key, "created_audit_key": audit_key}, rows))


def _contests(fact: FactTable, rows: Sql, execution: Execution) -> Iterator[Sql]:
    """The units in which a new row's state may depend on another row."""
    yield from (units_of(fact, pending) for pending in execution.pending)
    if not fact.declared.append_only:
        if not _are_ascending(fact, rows, execution):
            yield units_of(fact, with_rivals(fact, rows))
        if execution.table_state.counts:
            yield units_of(fact, few_among(fact.rows, fact.unit, rows))
    if fact.follows_a_log:
        yield units_of(fact, truncated(rows, by=truncations([fact.rows, *execution.pending])))
    if fact.is_wide and fact.values and fact.values.may_wait:
        yield units_of(fact, where(_resolved(fact, rows, execution), "_outcome = 'queued'"))


def _are_ascending(fact: FactTable, rows: Sql, execution: Execution) -> bool:
    """Exports are often in the order of their IDs, which rules out repeats far more cheaply than grouping."""
    if fact.is_wide or not execution.engine.streams_windows:
        return False
    step = sql(
        "($part, 0) <= (lag($part) OVER (), 0) AND row_number() OVER () > 1", part=comparable(fact.unit)
    )
    return not execution.engine.has_rows(where(select({"descends": step}, rows), "descends"))


def _insert_alone(fact: FactTable, rows: Sql, execution: Execution) -> None:
    if count := count_if_many(fact, rows, execution):
        count -= _write(fact, complete(fact, _looked_up(fact, rows, execution)), execution)
        if not count:
            return
        rows = unwritten(fact, rows, count, execution)
    if inferring := [link for link in fact.links if link.policy.may("infer")]:
        _infer_ahead(fact, inferring, rows, execution)
    _write(fact, _looked_up(fact, rows, execution), execution)


def _write(fact: FactTable, looked_up: Sql, execution: Execution) -> int:
    judged = template("facts/sole_verdict", rows=with_outcome(fact, looked_up))
    return execution.engine.insert(fact.rows, fact.columns, as_stored(fact, judged, execution))


def _resolved(fact: FactTable, rows: Value, execution: Execution) -> Sql:
    return with_outcome(fact, _looked_up(fact, rows, execution))


def _looked_up(fact: FactTable, rows: Value, execution: Execution) -> Sql:
    no_past: dict[str, Value] = {name: cast(None, each.type) for name, each in former_columns(fact).items()}
    candidates = select(no_past | {"_created_audit_key": cast(None, INTEGER)}, rows, keep_all=True)
    return look_up(fact, candidates, execution)


def _infer_ahead(fact: FactTable, links: list[Link], rows: Sql, execution: Execution) -> None:
    """Only a row that loads may infer a member, so those that lack one are looked up in advance."""
    first, *others = links
    if not others and {part.name for part in first.key} <= {each.name for each in fact.received}:
        rows = not_among(rows, first.key, where(first.target.table, "is_current"), first.target.key)
    keys = [link.surrogate_key for link in links]
    lacking = where(
        _resolved(fact, rows, execution), "_outcome = 'active' AND any_of($key IS NULL)", key=keys
    )
    needed = ["datafeed_key", *keys, *(part.name for link in links for part in link.key)]
    if orphans := execution.engine.work_table("orphans", select({name: name for name in needed}, lacking)):
        for link in links:
            infer_members(
                link.target, where(orphans.name, "$key IS NULL", key=link.surrogate_key), link.key, execution
            )
