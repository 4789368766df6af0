"""Where, in one batch, each thing that a feed reads is."""

from dataclasses import replace
from functools import cached_property

from lateetl_assets.intake.batch import Batch
from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.headers import Wanted, find
from lateetl_assets.model.feed import FeedField, ValueColumns
from lateetl_assets.model.types import BOOLEAN, DOUBLE, TEXT, ColumnType
from lateetl_assets.warehouse.text import normal_text

_NAMES_SHOWN = 20


class Layout:
    def __init__(self, wanted: Wanted, batch: Batch) -> None:
        self.wanted, self.batch = wanted, batch
        feed = wanted.feed
        # A field's own column, then its fallback. Either is None where the batch lacks it.
        self.of_field = {
            field.name: (self._of(field, *field.headers), self._of(field, field.fallback_header))
            for field in feed.fields
            if not field.derive
        }
        self.in_expressions = {header: self._cells(header, TEXT) for header in wanted.in_expressions}
        self.adjusted = self._cells(feed.adjusted, BOOLEAN)
        self.unread = wanted.unread(batch.columns)
        self.observation_name = self._cells(feed.values.name_header, TEXT) if feed.values else None
        # Each observed value as text and as a number, by the name that it gets in the wide form.
        self.observed: dict[str, tuple[Cells, Cells]] = {}
        if feed.values:
            self._observe(feed.values)

    @property
    def cells(self) -> list[Cells]:
        paired = [cells for pair in (*self.of_field.values(), *self.observed.values()) for cells in pair]
        single = [*self.in_expressions.values(), self.adjusted, self.observation_name]
        return list(dict.fromkeys(filter(None, [*paired, *single])))

    @cached_property
    def notes(self) -> list[str]:
        ignored = [column.header for column in self.unread if column.header]
        if not ignored:
            return []
        names = ", ".join(ignored[:_NAMES_SHOWN]) + ", ..." * (len(ignored) > _NAMES_SHOWN)
        return [f"ignored the columns that {self.wanted.feed.table} does not name: {names}"]

    def _observe(self, values: ValueColumns) -> None:
        headers = [values.value_header] if values.value_header else [*values.wide_headers]
        if values.takes_other_columns and not values.value_header:
            headers += [column.header for column in self.unread if column.header]
            self.unread = [column for column in self.unread if not column.header]
        for header in headers:
            if (written := self._cells(header, TEXT)) and (number := self._cells(header, DOUBLE)):
                self.observed[normal_text(header)] = written, number

    def _of(self, field: FeedField, *headers: str | None) -> Cells | None:
        found = (self._cells(header, field.type, field.nulls, field.split) for header in headers)
        may_be_endless = field.type.is_time and not (field.identifies or field.dates_the_row)
        return next((replace(cells, may_be_endless=may_be_endless) for cells in found if cells), None)

    def _cells(
        self, header: str | None, kind: ColumnType, nulls: tuple[str, ...] = (), split: str | None = None
    ) -> Cells | None:
        source, column = self.wanted.feed.source, find(self.batch.columns, header)
        nulls = (*map(normal_text, (*source.nulls, *nulls)), *[r"\N"] * (source.escape == "backslash"))
        return Cells(column, kind, nulls, split) if column else None
