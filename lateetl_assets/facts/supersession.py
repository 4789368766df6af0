"""Which of a grain's rows is the active one."""

from lateetl_assets.model.tables import POSITION, Editions, FactTable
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


def with_states(fact: FactTable, resolved: str, engine: Engine) -> Sql:
    """Add each row's `_state`, its `_reason`, and the two warnings."""
    # With `replace_by: file`, a row that its file no longer has is out of the contest.
    is_withdrawn = sql("$by_file AND _is_gone", by_file=fact.declared.replace_by == "file")
    contenders = where(resolved, "NOT $is_withdrawn", is_withdrawn=is_withdrawn)
    if fact.is_wide:
        unit = comparable(filter(None, (*fact.unit, fact.version_at)))
        contenders = template("facts/whole_rows", rows=contenders, unit=unit, part=numbered("part", unit))
    elif not fact.editions:
        contenders = among(contenders, fact.grain, with_rivals(fact, resolved))
    return template(
        "facts/with_states",
        rows=resolved,
        verdicts=engine.work_table("verdicts", _verdicts(fact, contenders)).name,
        identity=fact.identity,
        is_withdrawn=is_withdrawn,
    )


def with_rivals(fact: FactTable, rows: Value) -> Sql:
    """The units that have more than one source row. A wide one gives many values, which are no rivals."""
    rivals = (
        "min(_line) < max(_line) OR min(datafeed_key) < max(datafeed_key)" if fact.is_wide else "count(*) > 1"
    )
    return template(
        "facts/repeated", rows=rows, unit=fact.unit, compared=comparable(fact.unit), rivals=sql(rivals)
    )


def _verdicts(fact: FactTable, contenders: Sql) -> Sql:
    compared = _compared(fact)
    grain, values = numbered("grain", fact.grain), numbered("value", compared)
    columns: dict[str, Value] = {column.name: column for column in fact.identity}
    columns |= dict(zip([*grain, *values], [*comparable(fact.grain), *compared], strict=True))
    columns |= {
        "_version": fact.version_at or 0,
        "_outcome": _outcome(fact),
        "_former_state": "_former_state",
    }
    ranked = [select(columns, contenders)]
    if fact.editions:
        ranked.append(_absences(fact, fact.editions, contenders, columns, grain))
    return template(
        "facts/supersede", rows=union_all(ranked), identity=fact.identity, grain=grain, value=values
    )


def _compared(fact: FactTable) -> list[Value]:
    """What two rows must agree on to be equal. A wide row, or a group of several rows, is compared whole."""
    gathered = {link.key[0]: link for link in fact.groups if link.across_rows}
    return [
        *comparable(column for column in fact.given if column not in gathered),
        *(name for link in gathered.values() for name in (link.whole_list, link.is_broken)),
        *["_whole_row"] * fact.is_wide,
    ]


def _outcome(fact: FactTable) -> Value:
    if not fact.is_wide:
        return "_outcome"
    together = """
        CASE
            WHEN _outcome = 'active' AND bool_or(_outcome = 'queued') OVER (PARTITION BY $position)
            THEN 'queued'
            ELSE _outcome
        END
    """
    return sql(together, position=POSITION)


def _absences(
    fact: FactTable, editions: Editions, rows: Sql, columns: dict[str, Value], grain: list[str]
) -> Sql:
    """A stand-in row wherever the next edition of a set lacks a grain. It supersedes as a deletion does."""
    order = ["_version" if column == fact.version_at else column.name for column in editions.order_by]
    # A set is replaced whatever becomes of its new lines, but the values of one row stand or fall together.
    takes_effect = "_outcome IN ('active', 'deleted') OR (_outcome = 'discarded' AND _name = '')"
    absences = template(
        "facts/absences",
        rows=select(columns, rows),
        grain=grain,
        set=[grain[fact.grain.index(column)] for column in editions.set_by],
        order=order,
        takes_effect=sql(takes_effect) if fact.is_wide else True,
    )
    filled: dict[str, Value] = dict.fromkeys(columns) | {column.name: 0 for column in POSITION}
    filled |= {"_version": "_version" if "_version" in order else 0, "_outcome": sql("'absent'")}
    return select(filled | {name: name for name in (*grain, *order)}, absences)
