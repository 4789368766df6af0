"""Which fields a partial row lacks. An empty cell is not lacked: it says NULL."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.reading import Faults
from lateetl_assets.model.feed import FeedField, name_in
from lateetl_assets.model.merge import Formula
from lateetl_assets.warehouse.sql import Sql, Value, sql, text


class Lacks:
    def __init__(self, layout: Layout, lacked: Callable[[str], Value]) -> None:
        """`lacked` gives whether the row lacks a field, or None for one that no row may lack."""
        self._layout, self._wanted, self._lacked = layout, layout.wanted, lacked
        self._feed = layout.wanted.feed

    def of(self, field: FeedField) -> Sql:
        """A `derive` that merged rows can work out is left to them, unless the row has all its inputs."""
        if not field.derive:
            present = filter(None, self._layout.of_field[field.name])
            return sql("all_of($lacks)", lacks=[*map(self._cell, present)])
        inputs = [*self._inputs(field.name)]
        is_left = self._is_left_to_merge(field.name)
        return sql("any_of($lacks)" if is_left or not inputs else "all_of($lacks)", lacks=inputs)

    def faults(self, field: FeedField) -> Faults:
        """What is not declared is not kept, so a `derive` that reads it needs all its inputs or none."""
        if not field.derive or self._is_left_to_merge(field.name):
            return []
        is_cut = sql("any_of($lacks) AND NOT all_of($lacks)", lacks=[*self._inputs(field.name)])
        return [(is_cut, _lacks_an_input(f"the derive of {field.name}"))]

    def of_filter(self) -> tuple[Sql, Faults]:
        """Whether the row lacks an input of the filter, and the fault if merging cannot mend that."""
        is_cut = sql("any_of($lacks)", lacks=[*self._inputs(None)])
        return is_cut, [] if self._is_left_to_merge(None) else [(is_cut, _lacks_an_input("the filter"))]

    def _is_left_to_merge(self, name: str | None) -> bool:
        written = next((each.derive for each in self._feed.fields if each.name == name), self._feed.filter)
        return Formula.of(self._feed, written, name) is not None

    def _inputs(self, name: str | None) -> Iterator[Value]:
        """For each input of a field's `derive`, or with None of the filter, whether the row lacks it."""
        expression = self._wanted.filter if name is None else self._wanted.derived[name]
        for reference in expression.find_all(exp.Column) if expression else ():
            if (field := self._feed.field_meant(reference, name)) is None:
                yield self._cell(self._layout.in_expressions[name_in(reference)])
            elif (lacks := self._lacked(field.name)) is not None:
                yield from self._inputs(field.name) if field.derive else [lacks]

    def _cell(self, cells: Cells | None) -> Value:
        return self._layout.batch.lacks(cells.column) if cells else True


def _lacks_an_input(formula: str) -> Sql:
    return text(
        f"the row lacks a column that {formula} reads. Declare all that it reads, so that they are kept"
    )
