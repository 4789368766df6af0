"""Types batches, and gathers their rows, refusals and notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import duckdb

from lateetl_assets.intake.batch import Batch, Refusal, SourceColumn
from lateetl_assets.intake.contract import Staged
from lateetl_assets.intake.rows import staged_rows
from lateetl_assets.intake.values import spelling
from lateetl_assets.intake.values.cells import Cells
from lateetl_assets.intake.values.fields import NO_PATH_DATE, takes_path_date
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.local import LocalFields
from lateetl_assets.intake.values.spelling import Spelling
from lateetl_assets.intake.workspace import LARGE, Workspace
from lateetl_assets.model.fact_columns import DATED_BY_PATH
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import columns_in_path, date_in_path
from lateetl_assets.warehouse.sql import Sql, select, sql, text, union_all


class Staging:
    def __init__(self, space: Workspace, feed: Feed) -> None:
        self.space, self.feed, self.wanted = space, feed, Wanted(feed)
        self.refusals: dict[int, str] = {}
        self.notes: dict[int, list[str]] = defaultdict(list)
        self._parts: list[Sql] = []

    def refuse(self, keys: Iterable[int], reason: object) -> None:
        self.refusals |= dict.fromkeys(keys, str(reason))

    def add(self, batch: Batch) -> None:
        """Stage each delivery of a batch, or refuse it. If DuckDB cannot read the batch, nothing is kept."""
        for part in self._with_path_columns(batch):
            try:
                self._parts += self._typed(part)
            except Refusal as refusal:
                self.refuse(part.paths, refusal)

    def result(self) -> Staged:
        notes = {key: told for key, told in self.notes.items() if told and key not in self.refusals}
        if not self._parts:
            return Staged(None, self.refusals, notes)
        parts = [sql("SELECT * FROM $part", part=part) for part in self._parts]
        rows = (
            parts[0] if len(parts) == 1 else sql("SELECT * FROM $all", all=self.space.view(union_all(parts)))
        )
        return Staged(rows, self.refusals, notes)

    def _with_path_columns(self, batch: Batch) -> Iterator[Batch]:
        """A `name=value` folder gives a column that the feed reads and the files lack."""
        lacking = self.wanted.keys.difference(map(header_key, batch.headers))
        groups: dict[tuple[str, ...], dict[int, dict[str, str | None]]] = defaultdict(dict)
        for key, path in batch.paths.items():
            given = columns_in_path(path)
            groups[tuple(name for name in given if header_key(name) in lacking)][key] = given
        for names, files in groups.items():
            part = batch.only(files)
            for name in names:
                column = SourceColumn(name, f"c{len(part.columns)}")
                value = part.by_delivery([given[name] for given in files.values()])
                rows = select({column.name: value}, part.rows, keep_all=True)
                part = replace(part, rows=rows, columns=(*part.columns, column))
            yield part

    def _typed(self, batch: Batch) -> list[Sql]:
        # A replay has no file to refuse, so there a missing column rejects the rows instead.
        if batch.remembered is None:
            self.wanted.check(batch.headers)
        layout = Layout(self.wanted, batch)
        plain = self._probe(layout)
        parts = []
        for keys, spellings in self._by_spelling(layout, plain):
            group = layout if len(keys) == len(batch.paths) else Layout(self.wanted, batch.only(keys))
            kept = self._keep(self._query(LocalFields(self.space, group, plain, spellings)), group)
            parts.append(self._without_undated(kept, group) if batch.remembered is None else kept)
        for key in batch.paths if batch.remembered is None else ():
            self.notes[key] += layout.notes
        return [part for part in parts if part]

    def _probe(self, layout: Layout) -> dict[Cells, bool]:
        """Find the columns that a cast reads rightly, and whether each has empty cells.

        This pass must decode every value, so that damage shows now and not during the load. A file's
        statistics can answer for its numbers and times, so those are hashed.
        """
        batch, columns = layout.batch, layout.cells
        probe = sql(
            "SELECT max(hash(($typed, 0))), bool_and($is_plain), count($name) < count(*) FROM $rows AS batch",
            typed=[cells.column.name for cells in columns if cells.is_native],
            is_plain=[cells.is_plain(is_utc=self.feed.timezone == "UTC") for cells in columns],
            name=[cells.column.name for cells in columns],
            rows=batch.rows,
        )
        [(_, *found)] = self.space.rows(probe)
        # With no rows there is nothing to say otherwise, but a list is never plain.
        plain = {
            cells: found[len(columns) + n]
            for n, cells in enumerate(columns)
            if found[n] is not False and not cells.split
        }
        # A replay sees only a few of its file's rows, which prove nothing about the others.
        is_replay = batch.remembered is not None
        doubted = spelling.doubted(columns, () if is_replay else plain, self.feed.source)
        return {cells: has_gaps for cells, has_gaps in plain.items() if cells not in doubted}

    def _by_spelling(
        self, layout: Layout, plain: Mapping[Cells, bool]
    ) -> list[tuple[list[int], dict[Cells, Spelling]]]:
        """Group the deliveries by how they spell their columns, and refuse the ambiguous ones."""
        batch, source = layout.batch, self.feed.source
        spelled = [cells for cells in layout.cells if cells.has_spelling and cells not in plain]
        given = {c: spelling.declared(c, source) for c in spelled if spelling.is_declared(c, source)}
        undecided = [cells for cells in spelled if cells not in given]
        if batch.remembered is not None or not undecided:
            remembered = {cells: (batch.remembered or {}).get(cells.column.header) for cells in undecided}
            return [([*batch.paths], remembered | given)]
        groups: dict[tuple[Spelling, ...], list[int]] = defaultdict(list)
        for key, clues in spelling.survey(self.space, batch, undecided).items():
            try:
                decided = spelling.decide(clues, batch.delimiter)
                groups[tuple(decided.get(cells) for cells in undecided)].append(key)
            except Refusal as refusal:
                self.refuse([key], refusal)
        return [(keys, dict(zip(undecided, found, strict=True)) | given) for found, keys in groups.items()]

    def _query(self, fields: LocalFields) -> Sql:
        if not (self.wanted.derived or self.wanted.filter):
            return staged_rows(fields)
        try:
            rows = staged_rows(fields)
            self.space.types(rows)
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].partition(": ")[2]
            raise Refusal(f"a `derive` or the `filter` of {self.feed.table} cannot run: {cause}") from None
        return rows

    def _keep(self, rows: Sql, layout: Layout) -> Sql:
        batch = layout.batch
        is_typed = all(cells.is_native or cells.type.kind == "text" for cells in layout.cells)
        if batch.is_spooled or not is_typed or batch.size <= LARGE * len(batch.paths):
            return self.space.keep(rows, is_large=batch.size > LARGE)
        # Large Parquet files with nothing to parse are quicker to read again than to copy.
        view = self.space.view(rows)
        if layout.unread:
            # Only `_raw` reads these columns, so the probe has not shown them to be sound.
            self.space.rows(sql("SELECT max(_raw) FROM $view", view=view))
        return view

    def _without_undated(self, rows: Sql, layout: Layout) -> Sql | None:
        """Refuse the deliveries that need a date from a path which has none."""
        fields = [field for field in self.feed.fields if takes_path_date(field)]
        paths, date_format = layout.batch.paths if fields else {}, self.feed.source.date_format
        undated = [key for key, path in paths.items() if not date_in_path(path, date_format)]
        if not undated:
            return rows
        if all(field.derive or any(layout.of_field[field.name]) for field in fields):
            needy = "SELECT DISTINCT datafeed_key FROM $rows WHERE ends_with(_rejection, $reason)"
            undated = [key for (key,) in self.space.rows(sql(needy, rows=rows, reason=text(NO_PATH_DATE)))]
        needed = "with no `event_at`, the date" if fields[0].name == DATED_BY_PATH.name else fields[0].name
        self.refuse(undated, f"{needed} is to be taken from the path, but {NO_PATH_DATE}")
        dated = [key for key in layout.batch.paths if key not in self.refusals]
        return Batch(rows, (), layout.batch.paths, 0).only(dated).rows if dated else None
