"""Which of a grain's rows is the active one."""

from lateetl_assets.facts.truncation import last_position, truncated, truncations_in_force
from lateetl_assets.model.layout import POSITION, VALUE_COLUMNS, Columns
from lateetl_assets.model.tables import Editions, FactTable
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    comparable,
    numbered,
    select,
    sql,
    template,
    union_all,
)

_TAKES_EFFECT = "_outcome IN ('active', 'deleted', 'filtered')"


def with_states(fact: FactTable, resolved: str, engine: Engine) -> Sql:
    """Add each row's `_state`, its `_reason`, and the two warnings."""
    # A filter that leaves out some rows of a group makes the group smaller, and supersedes nothing.
    is_contender = "NOT _is_withdrawn AND NOT (_outcome = 'filtered' AND any_of($has_members))"
    contenders = where(resolved, is_contender, has_members=[link.has_members for link in fact.gathered])
    if fact.follows_a_log:
        contenders = where(contenders, "_truncated IS DISTINCT FROM true")
    if fact.is_wide:
        contenders = _with_whole_rows(fact, contenders)
    elif not (fact.editions or fact.follows_a_log):
        contenders = among(contenders, fact.grain, with_rivals(fact, resolved))
    return template(
        "facts/with_states",
        rows=resolved,
        verdicts=engine.work_table("verdicts", _verdicts(fact, contenders, resolved)).name,
        identity=fact.identity,
    )


def with_rivals(fact: FactTable, rows: Value) -> Sql:
    """The units that have more than one source row. A wide one gives many values, which are no rivals."""
    rivals = (
        "min(_line) < max(_line) OR min(datafeed_key) < max(datafeed_key)" if fact.is_wide else "count(*) > 1"
    )
    return template(
        "facts/repeated", rows=rows, unit=fact.unit, compared=comparable(fact.unit), rivals=sql(rivals)
    )


def _with_whole_rows(fact: FactTable, rows: Sql) -> Sql:
    unit = comparable((*fact.unit, *fact.version_at))
    shared = _compared(fact, leaving=VALUE_COLUMNS)
    return template(
        "facts/whole_rows",
        rows=rows,
        unit=unit,
        part=numbered("part", unit),
        shared=shared,
        said=numbered("said", shared),
    )


def _verdicts(fact: FactTable, contenders: Sql, resolved: str) -> Sql:
    compared = [*_compared(fact), *["_whole_row"] * fact.is_wide]
    grain, values = numbered("grain", fact.grain), numbered("value", compared)
    columns: dict[str, Value] = {column.name: column for column in fact.identity}
    columns |= dict(zip([*grain, *values], [*comparable(fact.grain), *compared], strict=True))
    columns |= {"_version": _version(fact), "_former_state": "_former_state", **_standing(fact)}
    kept = {f"kept_{n}": each.name for n, each in enumerate(fact.merge.kept if fact.merge else ())}
    columns |= kept
    ranked = [select(columns, contenders)]
    if fact.editions:
        ranked.append(_absences(fact, fact.editions, contenders, columns, grain))
    if fact.follows_a_log:
        ranked.append(_truncated(truncations_in_force(fact, [resolved]), contenders, columns, grain))
    return template(
        "facts/supersede",
        rows=union_all(ranked),
        identity=fact.identity,
        grain=grain,
        value=values,
        is_partial=bool(fact.merge),
        kept=[*kept],
    )


def _version(fact: FactTable) -> Value:
    """One value that orders a unit's rows as their versions do."""
    if len(fact.version_at) < 2:
        return next(iter(fact.version_at), 0)
    rank = "dense_rank() OVER (PARTITION BY $unit ORDER BY $version NULLS FIRST)"
    return sql(rank, unit=comparable(fact.unit), version=fact.version_at)


def _compared(fact: FactTable, leaving: Columns = ()) -> list[Value]:
    """What two rows must agree on to be equal. A group of several rows is compared whole."""
    gathered = {link.key[0]: link for link in fact.gathered}
    given = comparable(column for column in fact.given if column not in (*gathered, *leaving))
    if deleted := fact.declared.deleted:
        is_deletion = sql("coalesce($deleted, false)", deleted=deleted)
        unless_deletion = "CASE WHEN NOT $is_deletion THEN $value END"
        given = [is_deletion, *(sql(unless_deletion, is_deletion=is_deletion, value=each) for each in given)]
    return [
        *given,
        *(name for link in gathered.values() for name in (link.whole_list, link.is_broken)),
    ]


def _standing(fact: FactTable) -> dict[str, Value]:
    """A row's own outcome, and whether it supersedes older rows."""
    if not fact.is_wide:
        return {"_outcome": "_outcome", "_takes_effect": sql(_TAKES_EFFECT)}

    def for_any_value(condition: str) -> Sql:
        return sql("bool_or($condition) OVER (PARTITION BY $row)", condition=sql(condition), row=POSITION)

    # The values of one row stand or fall together. One that is discarded alone still ends its older ones.
    waits = for_any_value("_outcome = 'queued'")
    loads = for_any_value(f"{_TAKES_EFFECT} OR (_outcome = 'discarded' AND _name = '')")
    outcome = "CASE WHEN _outcome = 'active' AND $waits THEN 'queued' ELSE _outcome END"
    return {
        "_outcome": sql(outcome, waits=waits),
        "_takes_effect": sql("$loads AND NOT $waits AND NOT _is_repeat", loads=loads, waits=waits),
    }


def _absences(
    fact: FactTable, editions: Editions, rows: Sql, columns: dict[str, Value], grain: list[str]
) -> Sql:
    """A stand-in row wherever the next edition of a set lacks a grain. It supersedes as a deletion does."""
    order = [
        *dict.fromkeys("_version" if each in fact.version_at else each.name for each in editions.order_by)
    ]
    absences = template(
        "facts/absences",
        rows=select(columns, rows),
        grain=grain,
        set=[grain[fact.grain.index(column)] for column in editions.set_by],
        order=order,
        # A set is replaced whatever becomes of its new lines.
        takes_effect="_takes_effect" if fact.is_wide else True,
    )
    return _stand_ins(columns, {name: name for name in (*grain, *order)}, absences)


def _truncated(truncations: Sql, rows: Sql, columns: dict[str, Value], grain: list[str]) -> Sql:
    """A stand-in row at the last truncation, for each grain that has a row before it."""
    before = select(columns, truncated(rows, truncations))
    grains = sql("SELECT DISTINCT $grain FROM $before AS contender", grain=grain, before=before)
    return _stand_ins(
        columns, {"_version": last_position(truncations), **{name: name for name in grain}}, grains
    )


def _stand_ins(columns: dict[str, Value], known: dict[str, Value], rows: Sql) -> Sql:
    filled: dict[str, Value] = dict.fromkeys(columns) | {column.name: 0 for column in POSITION}
    filled |= {"_version": 0, "_outcome": sql("'absent'"), "_takes_effect": True}
    return select(filled | known, rows)
