"""Recognising what was sent before: each edition is compared with what its series has had.

A repeated row keeps its first place, so mending January's file does not undo February's correction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lateetl_assets.audit.absences import ABSENCE_COLUMNS, ABSENCES, REPEAT_COLUMNS, REPEATS, absences
from lateetl_assets.audit.ledger import Receipt
from lateetl_assets.dimensions.time import BEGINNING, END
from lateetl_assets.loading.editions import Edition
from lateetl_assets.loading.lines import LINE_COLUMNS
from lateetl_assets.loading.stores import Store
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.types import BOOLEAN, INTEGER, TIMESTAMP, table_columns
from lateetl_assets.warehouse.relations import is_among, not_among, where
from lateetl_assets.warehouse.sql import Hole, Sql, sql, template, text

_TURN_COLUMNS = table_columns(
    datafeed_key=INTEGER, series=INTEGER, turn=INTEGER, taken_at=TIMESTAMP, can_go=BOOLEAN, is_adopted=BOOLEAN
)
_PART_COLUMNS = table_columns(
    datafeed_key=INTEGER,
    series=INTEGER,
    edition=INTEGER,
    noted_key=INTEGER,
    is_partial=BOOLEAN,
    extended_key=INTEGER,
)
_STEADY_COLUMNS = table_columns(
    datafeed_key=INTEGER, _line=INTEGER, first_key=INTEGER, first_line=INTEGER, is_deletion=BOOLEAN
)


@dataclass(frozen=True)
class Series:
    """What stays the same while the editions of one feed's series are recognised."""

    store: Store
    feed: Feed
    # For snapshots: the time of each, and the history that was adopted before them.
    taken_at: Mapping[int, datetime] | None
    adopted: Sequence[Receipt]
    # Each delivery -> the last one in force whose bytes it begins with.
    extended: Mapping[int, int | None]
    # New lines that were paired with stored ones beforehand. Both are left out of the comparison.
    steady: Sql | None = None

    def turns(self, editions: Sequence[Edition]) -> Sql:
        # What only a copy of a file had does not go when the file itself lacks it.
        has_copies = self.feed.source.is_files and self.taken_at is None
        rows = [
            (
                each.datafeed_key,
                each.series,
                turn,
                self.taken_at[each.datafeed_key] if self.taken_at else None,
                not (has_copies and each.is_partial),
                False,
            )
            for turn, edition in enumerate(editions, 1)
            for each in edition
        ]
        rows += [(each.datafeed_key, 0, 0, None, True, True) for each in self.adopted]
        return self.store.engine.listed(_TURN_COLUMNS, rows)


class Comparison:
    """One further edition for each of some series. Nothing is written until `record`."""

    def __init__(
        self, series: Series, known: str, earlier: Sequence[Edition], editions: Sequence[Edition], has: Sql
    ) -> None:
        """`known` has the lines that the `earlier` editions were the first to have, and `has` these ones'."""
        store, self._series, self._known, self._has = series.store, series, known, has
        self._engine, table, source = store.engine, store.table, series.feed.source
        is_set, first = store.likeness.is_set, editions[0][0]
        self._holes: dict[str, Hole] = {
            "table": text(table.name),
            "has": has,
            "steady": self._steady(editions),
            "parts": self._parts(editions),
            "is_snapshot": table.is_snapshot,
            "has_lines": source.is_files,
        }
        self._keep(
            "had",
            known=known,
            turns=series.turns(earlier),
            absences=absences(table),
            last_turn=len(earlier) + 1,
            taken_at=series.taken_at[first.datafeed_key] if series.taken_at else END,
        )
        self._repeats = self._keep("repeats", in_set=["content"] * is_set, is_set=is_set)
        # A table that is emptied or refilled is no new table.
        always_shares = table.is_snapshot or (not source.is_files and source.when_gone == "remove")
        self._changes = self._keep("absences", always_shares=always_shares, beginning=BEGINNING, end=END)
        counts = {
            key: rest for key, *rest in self._engine.rows(template("loading/count_edition", **self._holes))
        }
        self.editions: list[Edition] = []
        self.good_rows: dict[int, int] = {}
        for edition in editions:
            counted = []
            for each in edition:
                received, repeated, good, gone = map(int, counts.get(each.datafeed_key, (0, 0, 0, 0)))
                counted.append(replace(each, received=received, repeated=repeated, gone=gone))
                self.good_rows[each.datafeed_key] = good
            self.editions.append(counted)

    def deletions(self) -> tuple[int, int]:
        """How many members or facts there were before a snapshot, and how many of them it lacks."""
        if not self._changes:
            return 0, 0
        [(living, going)] = self._engine.rows(template("loading/living", **self._holes))
        return living, going

    def first_lost_line(self, key: int) -> int:
        lost = where(str(self._holes["absences"]), "is_lost AND noted_key = $key", key=key)
        return int(self._engine.value(sql("SELECT min(_line) FROM $lost AS lost", lost=lost)))

    def record(self) -> None:
        engine, changes = self._engine, str(self._holes["absences"])
        if self._changes:
            engine.run(template("loading/end_absences", absences=ABSENCES, changes=changes))
            engine.insert(ABSENCES, ABSENCE_COLUMNS, where(changes, "is_absent"))
        if self._repeats or self._series.steady is not None:
            engine.insert(REPEATS, REPEAT_COLUMNS, template("loading/runs", **self._holes))
        engine.insert(self._known, LINE_COLUMNS, not_among(self._has, POSITION, str(self._holes["repeats"])))

    def _keep(self, step: str, **holes: Hole) -> int:
        """Run a step, and give its result to the later ones under its name."""
        table = self._engine.work_table(step, template(f"loading/{step}", **self._holes, **holes))
        self._holes[step] = table.name
        return table.rows

    def _steady(self, editions: Sequence[Edition]) -> Sql:
        if (steady := self._series.steady) is None:
            return self._engine.listed(_STEADY_COLUMNS, [])
        keys = (each.datafeed_key for edition in editions for each in edition)
        return where(steady, "$is_own", is_own=is_among("datafeed_key", keys))

    def _parts(self, editions: Sequence[Edition]) -> Sql:
        rows = [
            (
                each.datafeed_key,
                each.series,
                each.edition,
                edition[-1].datafeed_key,
                each.is_partial,
                self._series.extended[each.datafeed_key],
            )
            for edition in editions
            for each in edition
        ]
        return self._engine.listed(_PART_COLUMNS, rows)
