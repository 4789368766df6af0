"""Fields that are read on the local DuckDB, which is where all files are read."""

from collections.abc import Mapping

from lateetl_assets.intake.batch import key_list
from lateetl_assets.intake.paths import date_in_path
from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.fields import Fields
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.raw import raw_values
from lateetl_assets.intake.values.reading import Reader, Reading
from lateetl_assets.intake.values.spelling import Spelling, declared
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.warehouse.sql import Sql, sql, text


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
            self.steps,
            cells,
            timezone,
            is_typed=self.batch.is_typed(cells.column),
            spelling=self._spellings.get(cells) or (declared(cells, source) if is_text else None),
            date_format=source.date_format if is_text or source.date_format == "%s" else None,
            may_round=may_round,
        )
        return reader.plain(may_be_empty=self._plain[cells]) if cells in self._plain else reader.careful()

    def type_of(self, query: Sql) -> str:
        return self._space.types(query)[0][1]

    def raw(self) -> Sql:
        return raw_values(self.batch, self._spellings)

    def rows_with_path_dates(self) -> Sql:
        local = [date_in_path(path) for path in self.batch.paths.values()]
        dated = """
            SELECT * FROM $rows AS batch JOIN (
                SELECT unnest($keys) AS datafeed_key, unnest(CAST($dates AS TIMESTAMP[])) AS _path_date,
                    unnest(CAST($times AS TIMESTAMP[])) AS _path_time
            ) AS paths USING (datafeed_key)
        """
        dates, times = (
            text(f"[{', '.join(repr(str(moment)) if moment else 'NULL' for moment in moments)}]")
            for moments in (local, map(self.in_utc, local))
        )
        return sql(dated, rows=self.batch.rows, keys=key_list(self.batch.paths), dates=dates, times=times)
