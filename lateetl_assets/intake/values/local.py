"""Fields that are read on the local DuckDB, which is where all files are read."""

from collections.abc import Mapping

from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.fields import Fields
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.raw import raw_values
from lateetl_assets.intake.values.reading import Reader, Reading
from lateetl_assets.intake.values.spelling import Spelling, declared
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.warehouse.sql import Sql


class LocalFields(Fields):
    def __init__(
        self,
        space: Workspace,
        layout: Layout,
        plain: Mapping[Cells, bool],
        spellings: Mapping[Cells, Spelling],
    ) -> None:
        """`plain` has the columns that a cast reads rightly, and says whether each has empty cells."""
        super().__init__(layout)
        self._space, self._plain, self._spellings = space, plain, spellings

    def read_in(self, cells: Cells, timezone: str, may_round: bool) -> Reading:
        source, is_text = self.feed.source, cells.column.is_text
        reader = Reader(
            self._space,
            self.layers,
            cells,
            timezone,
            is_typed=self.batch.is_typed(cells.column),
            spelling=self._spellings.get(cells) or (declared(cells, source) if is_text else None),
            date_format=source.date_format if is_text or source.date_format == "%s" else None,
            may_round=may_round,
            has_serials=self.batch.is_of_sheets,
        )
        return reader.plain(may_be_empty=self._plain[cells]) if cells in self._plain else reader.careful()

    def type_of(self, query: Sql) -> str:
        return self._space.types(query)[0][1]

    def raw(self) -> Sql:
        return raw_values(self.batch, self._spellings)
