"""A change of model gives a table's past the new columns, and adds to it the rows that it alters.

Tables are rewritten whole, so those rows are found by comparing the old table with the new.
"""

from collections.abc import Collection, Mapping

from sqlglot import exp

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import restamped
from lateetl_assets.changes.companions import companions
from lateetl_assets.changes.replaced import Past
from lateetl_assets.evolution.reshaping import carried_over
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, node, select, template


def keep_what_is_emptied(applied: Star, emptied: Collection[str], execution: Execution) -> None:
    """The rows of a table that starts afresh become its past. One that leaves the model keeps none."""
    star, engine = execution.warehouse.star, execution.engine
    for name, old in applied.tables.items():
        if (new := star.tables.get(name)) and Past.of(old).present in emptied:
            CarriedPast(old, new, carried_over(old.columns, new.columns), execution).replace_all()
    before = {each.table: each for each in companions(applied) if each.table in emptied}
    for companion in (each for each in companions(star) if each.table in before):
        former = before[companion.table]
        former.note(former.table, -1, execution.key, engine)
        values = _leniently(carried_over(former.log_columns, companion.log_columns))
        engine.rewrite_table(companion.log, companion.log_columns, select(values, former.log))


class CarriedPast:
    def __init__(
        self, old: StarTable, new: StarTable, values: Mapping[str, Value], execution: Execution
    ) -> None:
        """`values` has each new stored column, from the old ones. Use it while the old table is there."""
        self._old, self._new, self._execution = Past.of(old), Past.of(new), execution
        self._values = _leniently(values)

    def replace_all(self) -> None:
        self._keep(self._former_rows())

    def replace_with(self, rows: Sql) -> Sql:
        """Keep the old rows that differ from `rows`. Gives `rows`, with a new audit key on those."""
        past, key = self._new, self._execution.key
        compared = [
            *past.public_columns.values(),
            *(each for each in past.table.columns if each.name == "_state"),
        ]
        former, identity = self._former_rows(), past.identity
        self._keep(template("evolution/altered", former=former, rows=rows, value=compared, identity=identity))
        return template(
            "evolution/restamped",
            rows=rows,
            replaced=where(past.replaced, "_replaced_key = $key", key=key),
            kept=[column for column in past.table.columns if column.name != past.stamp],
            stamp=past.stamp,
            fresh=restamped(past.stamp, key),
            identity=past.identity,
        )

    def _former_rows(self) -> Sql:
        return select(self._values, self._old.whole(self._old.worth_keeping(self._old.present)))

    def _keep(self, rows: Sql) -> None:
        past, engine = self._new, self._execution.engine
        marks = carried_over(self._old.marks, past.marks)
        engine.rewrite_table(past.replaced, past.columns, select({**self._values, **marks}, past.replaced))
        engine.insert(past.replaced, past.columns, past.marked(rows, self._execution.key))


def _leniently(values: Mapping[str, Value]) -> dict[str, Value]:
    """Only the values that are in force were checked against a new type."""

    def lenient(part: Sql) -> Sql:
        return exp.TryCast(**part.args) if type(part) is exp.Cast else part

    return {name: node(value).transform(lenient) for name, value in values.items()}
