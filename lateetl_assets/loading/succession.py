"""Series gone through again from the first edition that changed, as a fresh load would go through them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import Any

from lateetl_assets.audit.absences import ABSENCES, REPEATS
from lateetl_assets.audit.ledger import Receipt
from lateetl_assets.errors import LateEtlError
from lateetl_assets.loading.editions import Edition, in_editions, regrouped
from lateetl_assets.loading.guards import reason_to_refuse
from lateetl_assets.loading.lines import LINE_COLUMNS, adopted_lines
from lateetl_assets.loading.recognition import Comparison, Series
from lateetl_assets.model.types import BOOLEAN, INTEGER, table_columns
from lateetl_assets.warehouse.relations import is_among, where
from lateetl_assets.warehouse.sql import Sql, sql, template, text, union_all

_EDITION_COLUMNS = table_columns(series=INTEGER, turn=INTEGER, edition=INTEGER, is_partial=BOOLEAN)


def keys_of(receipts: Collection[Receipt]) -> set[int]:
    return {each.datafeed_key for each in receipts}


def of_deliveries(rows: Sql | str, keys: Collection[int]) -> Sql:
    return where(rows, "$is_chosen", is_chosen=is_among("datafeed_key", keys))


def _keys(edition: Edition) -> tuple[int, ...]:
    return tuple(each.datafeed_key for each in edition)


def _by_series(editions: Sequence[Edition]) -> dict[int, list[Edition]]:
    found: dict[int, list[Edition]] = defaultdict(list)
    for edition in editions:
        found[edition[0].series].append(edition)
    return found


class Succession:
    def __init__(
        self, series: Series, stored: Sequence[Receipt], changed: Sequence[Receipt], lines: Sql
    ) -> None:
        """`stored` are the series' deliveries so far, and `lines` all that is stored of them."""
        self.series, self._engine = series, series.store.engine
        self._before = in_editions(stored, series.taken_at)
        # Each whole edition that has been accepted, with the one before it.
        self._accepted = {
            pair
            for own in _by_series(self._before).values()
            for pair in pairwise([(), *(_keys(each) for each in own if not each[0].is_partial)])
        }
        self._arriving: dict[int, Receipt] = {}
        self._arrivals: str | None = None
        self._is_guarded = True
        starts: dict[int, Any] = {}
        for each in sorted(changed, key=self._place):
            starts.setdefault(each.series, self._place(each))
        self.redone = [each for each in stored if self._place(each) >= starts[each.series]]
        self.unaffected = [each for each in stored if self._place(each) < starts[each.series]]
        adopted = [adopted_lines(series.store, keys_of(series.adopted))] if series.adopted else []
        self.lines = self._engine.work_table("lines", union_all([lines, *adopted])).name
        self._is_own = sql("table_name = $name", name=text(series.store.table.name))
        # Going through the editions writes these afresh, so the old ones are put together from copies.
        self._former = {
            name: self._engine.work_table(
                name, of_deliveries(where(table, "$it", it=self._is_own), keys)
            ).name
            for name, table in (("absences", ABSENCES), ("repeats", REPEATS))
            if self.redone and (keys := keys_of([*stored, *series.adopted]))
        }

    def go_through(
        self,
        staying: Sequence[Receipt],
        arriving: Sequence[Receipt],
        arrivals: str | None,
        *,
        is_guarded: bool,
    ) -> tuple[str, list[Receipt]]:
        """Gives the lines to be stored, and the receipts. An arrival may replace a stored delivery."""
        self._arriving = {each.datafeed_key: each for each in arriving}
        self._arrivals, self._is_guarded = arrivals, is_guarded
        due = [*(each for each in staying if each.datafeed_key not in self._arriving), *arriving]
        while True:
            self._undo(keys_of([*self.redone, *arriving]))
            known = self._engine.work_table(
                "known", of_deliveries(self.lines, keys_of([*self.unaffected, *self.series.adopted]))
            ).name
            if (done := self._attempt([each for each in due if not each.refusal], known)) is not None:
                return known, done

    def _attempt(self, due: Sequence[Receipt], known: str) -> list[Receipt] | None:
        """None if it must begin again, without some deliveries that it has refused."""
        earlier, done = _by_series(in_editions(self.unaffected, self.series.taken_at)), list[Receipt]()
        for editions, has in self._rounds(due):
            before = [each for edition in editions for each in earlier[edition[0].series]]
            comparison = Comparison(self.series, known, before, editions, has)
            refused = [
                each
                for each in comparison.editions
                if self._refuses(each, earlier[each[0].series], comparison)
            ]
            if not refused:
                comparison.record()
                for edition in comparison.editions:
                    earlier[edition[0].series].append(edition)
                    done += edition
            # The next round can go on from here only if nothing else depended on what was refused.
            elif editions[1:] or not all(map(self._is_new, refused[0])) or (done and done[-1].is_partial):
                return None
        return done

    def _rounds(self, due: Sequence[Receipt]) -> Iterator[tuple[list[Edition], Sql]]:
        """The next edition of every series, with their lines."""
        if self.series.taken_at is None:
            for editions in zip_longest(*_by_series(in_editions(due, None)).values()):
                present = [each for each in editions if each]
                yield present, self._lines_of([each for edition in present for each in edition])
            return
        for _, of_a_date in groupby(sorted(due, key=self._place), self._place):
            files = [*of_a_date]
            has = self._lines_of(files)
            overlaps = set(self._engine.rows(template("loading/overlaps", has=has))) if files[1:] else set()
            for edition in regrouped(files, overlaps):
                yield [edition], of_deliveries(has, keys_of(edition))

    def _lines_of(self, receipts: Sequence[Receipt]) -> Sql:
        keys = keys_of(receipts)
        parts = [of_deliveries(self._arrivals, keys & self._arriving.keys())] if self._arrivals else []
        if old := keys - self._arriving.keys():
            wanted = [
                (edition[0].series, turn, edition[0].edition, edition[0].is_partial)
                for turn, edition in enumerate(self._before, 1)
                if old & keys_of(edition)
            ]
            lines = template(
                "loading/edition",
                lines=self.lines,
                turns=self.series.turns(self._before),
                editions=self._engine.listed(_EDITION_COLUMNS, wanted),
                kept=LINE_COLUMNS[2:],
                **self._former,
            )
            parts.append(of_deliveries(self._engine.work_table("edition", lines).name, old))
        return union_all(parts)

    def _refuses(self, edition: Edition, earlier: Sequence[Edition], comparison: Comparison) -> bool:
        """An edition that was accepted is judged again only if it, or the one before it, is another now."""
        last = next((each for each in reversed(earlier) if not each[0].is_partial), ())
        if not self._is_guarded or (_keys(last), _keys(edition)) in self._accepted:
            return False
        if not (reason := reason_to_refuse(self.series, edition, comparison, is_first=not earlier)):
            return False
        if not (blamed := [each for each in edition if self._is_new(each)]):
            blamed = [each for each in last if self._is_new(each)]
            reason = f"{edition[-1].home}, which follows, would then be refused: {reason}"
        if not blamed:
            raise LateEtlError(f"nothing was changed, because {reason}")
        for each in blamed:
            self._arriving[each.datafeed_key].refuse(reason)
        return True

    def _is_new(self, receipt: Receipt) -> bool:
        return receipt.datafeed_key in self._arriving

    def _undo(self, keys: Collection[int]) -> None:
        """Forget what these deliveries said about the rows before them."""
        if not (self.redone or any(each.refusal for each in self._arriving.values())):
            return
        for statement, table, column in (
            ("DELETE FROM $table", REPEATS, "datafeed_key"),
            ("DELETE FROM $table", ABSENCES, "noted_key"),
            ("UPDATE $table SET ended_key = NULL", ABSENCES, "ended_key"),
        ):
            holes = {"is_own": self._is_own, "is_undone": is_among(column, keys)}
            self._engine.run(sql(f"{statement} WHERE $is_own AND $is_undone", table=table, **holes))

    def _place(self, receipt: Receipt) -> Any:
        """The date of a snapshot, or else the order of arrival."""
        return self.series.taken_at[receipt.datafeed_key] if self.series.taken_at else receipt.datafeed_key
