"""A change of model gives a table's past the new columns, and is itself a change to the rows that it alters.

It makes whole tables anew, so the statements alone do not show which rows those are.
"""

from collections.abc import Mapping

from sqlglot import exp

from lateetl_assets.audit.execution import Execution
from lateetl_assets.changes.replaced import Past, restamped
from lateetl_assets.evolution.reshaping import carried_over
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, node, select, template


class CarriedPast:
    def __init__(
        self, old: StarTable, new: StarTable, values: Mapping[str, Value], execution: Execution
    ) -> None:
        """`values` has each new stored column, from the old ones. Use it while the old table is there."""
        self._old, self._new, self._execution = Past.of(old), Past.of(new), execution
        # Only the values that are in force were checked against a new type.
        self._values = {name: node(value).transform(_lenient) for name, value in values.items()}

    def replace_all(self) -> None:
        self._keep(self._former_rows())

    def replace_with(self, rows: Sql) -> Sql:
        """Keep the rows that these differ from. Gives these, with a new audit key where they differ."""
        past, key = self._new, self._execution.key
        compared = [
            *past.public_columns.values(),
            *(each for each in past.table.columns if each.name == "_state"),
        ]
        holes = {"identity": past.identity}
        self._keep(
            template("evolution/altered", former=self._former_rows(), rows=rows, value=compared, **holes)
        )
        return template(
            "evolution/restamped",
            rows=rows,
            replaced=where(past.replaced, "_replaced_key = $key", key=key),
            kept=[column for column in past.table.columns if column.name != past.stamp],
            stamp=past.stamp,
            fresh=restamped(past.stamp, key),
            **holes,
        )

    def _former_rows(self) -> Sql:
        return select(self._values, self._old.worth_keeping(self._old.present))

    def _keep(self, rows: Sql) -> None:
        past, engine = self._new, self._execution.engine
        marks = carried_over(self._old.marks, past.marks)
        engine.rewrite_table(past.replaced, past.columns, select({**self._values, **marks}, past.replaced))
        engine.insert(past.replaced, past.columns, past.marked(rows, self._execution.key))


def _lenient(part: Sql) -> Sql:
    return exp.TryCast(**part.args) if type(part) is exp.Cast else part
