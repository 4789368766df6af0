"""A partial fact. Each stored row has all that is known of its grain by then, so the newest is whole.

A row's own values are those that it did not lack. The others are worked out afresh whenever it is judged.
"""

from collections.abc import Sequence

from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.dimensions.merging import FAILURE, PASSES, hands_on, has_own, merged
from lateetl_assets.model.layout import INCOMPLETE, POSITION, TAKEN_FLAGS
from lateetl_assets.model.merge import awaited
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import INTEGER, TEXT
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, names_of, select, sql, text


def whole_rows(fact: FactTable, candidates: Sql, *, are_alone: bool = False) -> Sql:
    """Candidates with what they lack filled in, and with the columns that `verdict_holes` reads."""
    if (merge := fact.merge) is None:
        return candidates
    is_deletion = sql("coalesce($flag, false)", flag=fact.declared.deleted)
    if (flag := fact.declared.deleted) in merge.names:
        is_deletion = sql("$own AND $it", own=has_own(str(flag)), it=is_deletion)
    in_force = "NOT _is_withdrawn AND _former_state <> 'rejected' AND $hands_on"
    gives = {name: sql(in_force, hands_on=hands_on(merge, name, is_deletion)) for name in merge.names}
    key: Sequence[Value] = () if are_alone else comparable(fact.grain)
    rows = merged(merge, candidates, names_of(candidates), gives, key, [*fact.version_at, *POSITION])
    passed = (*names_of(candidates), *map(awaited, merge.names), FAILURE, PASSES)
    columns: dict[str, Value] = {name: name for name in passed} | {
        INCOMPLETE.name: sql("$lack IS NOT NULL", lack=_lack(fact)),
        TAKEN_FLAGS.name: cast(sql("$taken - ($taken & _flags)", taken=TAKEN_FLAGS), INTEGER),
        "_flags": sql("_flags | $taken", taken=TAKEN_FLAGS),
    }
    return select(columns, rows)


def own_flags(fact: FactTable, among: Indicator) -> Sql:
    """Those of a stored row's indicators that it did not take from others."""
    stored = flags_of("audit_key", among)
    return sql("$all - ($all & coalesce($taken, 0))", all=stored, taken=TAKEN_FLAGS) if fact.merge else stored


def verdict_holes(fact: FactTable) -> dict[str, Value]:
    """Why a merged row must wait, and whether the filter leaves it out. One that waits may yet pass."""
    if fact.merge is None:
        return {"incomplete": cast(None, TEXT), "is_left_out": False}
    is_left_out = sql("NOT coalesce($passes, $waits)", passes=PASSES, waits=INCOMPLETE)
    return {"incomplete": _lack(fact), "is_left_out": is_left_out}


def own_values(fact: FactTable, rows: Sql) -> Sql:
    """Stored rows without what they took from others."""
    if fact.merge is None:
        return rows
    own = {
        name: sql("CASE WHEN $own THEN $name END", own=has_own(name), name=name) for name in fact.merge.names
    }
    return select({column.name: own.get(column.name, column) for column in fact.columns}, rows)


def _lack(fact: FactTable) -> Value:
    assert fact.merge
    if (event_at := fact.declared.event_at) not in fact.merge.names:
        return FAILURE
    lack = "coalesce($failure, CASE WHEN $time IS NULL THEN $why END)"
    return sql(lack, failure=FAILURE, time=event_at, why=text(f"{event_at} has not arrived"))
