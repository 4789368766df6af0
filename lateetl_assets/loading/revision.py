"""The one way in which a table's received rows change.

Deliveries arrive, leave or are read anew. Their series are gone through again from there, and the
difference is stored. A load, a retraction, a replay and a backfill differ only in what they bring here.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from lateetl_assets.audit.absences import absences_that_matter
from lateetl_assets.audit.ledger import SNAPSHOTS, Ledger, Receipt
from lateetl_assets.intake.contract import Staged
from lateetl_assets.loading.editions import times_of
from lateetl_assets.loading.lines import IS_BAD, lines_of, textless_among
from lateetl_assets.loading.log_copies import LogSeries
from lateetl_assets.loading.recognition import Series
from lateetl_assets.loading.steady import Sides
from lateetl_assets.loading.stores import Store
from lateetl_assets.loading.succession import Succession, keys_of, of_deliveries
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.types import INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns
from lateetl_assets.warehouse.relations import among, is_among, not_among, where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, template, union_all

_TIME_COLUMNS = table_columns(datafeed_key=INTEGER, _received_at=TIMESTAMP, _as_of=TIMESTAMP, dated=TIMESTAMP)
_SAME_LINE = (*POSITION, TableColumn("content", TEXT))
# Rows to store, and those of them that are set aside.
_Addition = tuple[Sql, Sql | None]


@dataclass(frozen=True)
class Rows:
    """Staged rows, readable by the warehouse's engine."""

    all: Sql
    # The rejected and filtered ones among them, or None if there are none.
    bad: Sql | None
    count_by_delivery: dict[int, int]

    @classmethod
    def of(cls, store: Store, staged: Staged) -> "Rows":
        assert staged.rows is not None
        engine, rows = store.engine, store.completed(staged.rows)
        # A table in the cluster may change between one reading and the next.
        rows = (
            engine.from_local(rows)
            if staged.is_local
            else where(engine.work_table("extract", rows).name, "true")
        )
        counting = sql("SELECT datafeed_key, count(*) FROM $rows AS staged GROUP BY datafeed_key", rows=rows)
        bad = engine.work_table("bad", where(rows, IS_BAD))
        return cls(rows, where(bad.name, "true") if bad else None, dict(engine.rows(counting)))


@dataclass(frozen=True)
class _Before:
    """What the series that are gone through again were like."""

    deliveries: set[int]
    redone: set[int]
    absences: Sql


@dataclass
class Revision:
    """Of one source's deliveries to one table."""

    store: Store
    feed: Feed
    ledger: Ledger
    # Deliveries with all their rows. One that has been loaded before is read anew.
    arriving: Sequence[Receipt] = ()
    arrivals: Rows | None = None
    leaving: Sequence[Receipt] = ()
    # Stored lines, as they are read now, and deliveries whose stored rows compare differently now.
    amendments: Rows | None = None
    doubted: Collection[int] = ()
    # Whether an edition is refused for what would go with it.
    is_guarded: bool = True

    def __post_init__(self) -> None:
        table = self.store.table
        self._loaded = self.ledger.of_source(table.name, self.feed.source_name)
        # Those that a retraction leaves in another series.
        self._moving: dict[int, Receipt] = {}
        if table.is_log:
            log, filled = LogSeries(self.feed), self.arrivals.count_by_delivery if self.arrivals else {}
            self._moving = log.go_through(self._loaded, self.leaving)
            self.arriving = [log.place(each, has_rows=each.datafeed_key in filled) for each in self.arriving]
        self._everyone = {each.datafeed_key: each for each in (*self._loaded, *self.arriving)}
        self._times = times_of(self.feed, self._everyone.values(), never_back=table.is_snapshot)
        # Of the deliveries that have been gone through, and stay.
        self._receipts: list[Receipt] = []

    def carry_out(self) -> list[Receipt]:
        """Write the rows and the receipts. Gives the receipts of the arrivals, refused ones too."""
        table, everyone = self.store.table, self._everyone
        amended = self.amendments.count_by_delivery.keys() if self.amendments else set()
        keys = {*keys_of([*self.arriving, *self.leaving]), *amended, *self.doubted}
        if table.is_snapshot and any(everyone[key].series != SNAPSHOTS for key in keys):
            # Every snapshot is compared with the history that was adopted.
            keys |= {key for key, each in everyone.items() if each.series == SNAPSHOTS}
        sizes = Counter(each.series for each in everyone.values())
        changed = [each for key, each in everyone.items() if key in keys]
        linked = [each for each in changed if sizes[each.series] > 1 or each.series == SNAPSHOTS]
        alone = keys - keys_of(linked)
        linked += self._moving.values()
        additions, before = self._revise_linked(linked) if linked else ([], None)
        additions += self._revise_alone([everyone[key] for key in sorted(alone)])
        self._store(additions)
        retracted = [
            replace(each, status="retracted", audit_key=self.store.execution.key) for each in self.leaving
        ]
        self.ledger.write_receipts(table.name, [*self._receipts, *retracted])
        if before:
            self._follow_absences(before)
        if not table.is_snapshot and self.feed.inline is None:
            self._keep_in_order()
        done = {each.datafeed_key: each for each in self._receipts}
        return [each if each.refusal else done[each.datafeed_key] for each in self.arriving]

    def _revise_alone(self, receipts: Sequence[Receipt]) -> list[_Addition]:
        """Most deliveries are the only one of their series, and nothing need be compared."""
        store, keys, additions = self.store, keys_of(receipts), []
        if leaving := keys & keys_of(self.leaving):
            store.remove(store.engine.work_table("leaving", store.positions(leaving)).name)
        counts: Counter[int] = Counter()
        for rows in filter(None, (self.arrivals, self.amendments)):
            if chosen := keys & rows.count_by_delivery.keys():
                is_whole = len(chosen) == len(rows.count_by_delivery)
                own = rows.all if is_whole else of_deliveries(rows.all, chosen)
                counts.update({key: rows.count_by_delivery[key] for key in chosen})
                if rows is self.amendments:
                    store.remove(own)
                    # A row of wide values counted once while it was set aside, and now once for each value.
                    lines = (
                        "SELECT datafeed_key, count(DISTINCT _line) FROM $own AS line GROUP BY datafeed_key"
                    )
                    counts.subtract(dict(store.engine.rows(sql(lines, own=own))))
                additions.append((own, rows.bad and of_deliveries(rows.bad, chosen)))
        staying = (each for each in receipts if each.datafeed_key not in leaving)
        self._receipts += [
            replace(each, received=each.received + counts[each.datafeed_key]) for each in staying
        ]
        return additions

    def _revise_linked(self, changed: Sequence[Receipt]) -> tuple[list[_Addition], _Before]:
        store, engine, series = self.store, self.store.engine, self._series()
        touched = {each.series for each in changed}
        stored = [each for each in self._loaded if each.series in touched]
        members = keys_of([*stored, *changed, *series.adopted])
        absences = engine.work_table("absences", self._absences_of(members)).name
        arriving = [each for each in self.arriving if each.series in touched]
        sides = self._sides(series, stored, changed, arriving)
        pool, arrivals = sides.stored, sides.arrivals
        textless = textless_among(store, pool)
        succession = Succession(sides.series, stored, changed, lines_of(store, pool, textless))
        staying = keys_of(succession.redone) - keys_of(self.leaving)
        known, self._receipts = succession.go_through(
            [self._moving.get(key, self._everyone[key]) for key in sorted(staying)],
            arriving,
            engine.work_table("arrivals", lines_of(store, arrivals, textless)).name if arriving else None,
            is_guarded=self.is_guarded,
        )
        addition = self._difference(succession, known, pool, arriving, arrivals)
        # A row that is stored anew has yet to follow its absence.
        before = _Before(members, keys_of(succession.redone), not_among(absences, POSITION, addition[0]))
        return [addition], before

    def _sides(
        self,
        series: Series,
        stored: Sequence[Receipt],
        changed: Sequence[Receipt],
        arriving: Sequence[Receipt],
    ) -> Sides:
        pool = self.store.received(keys_of(stored))
        arrivals = of_deliveries(self.arrivals.all if self.arrivals else pool, keys_of(arriving))
        if self.amendments:
            amended = self.amendments.all
            return Sides(
                series, union_all([not_among(pool, POSITION, amended), self._shaped(amended)]), arrivals
            )
        whole = Sides(series, pool, arrivals)
        if keys_of(changed) & keys_of(stored):
            return whole
        if all(each.is_partial for each in changed):
            return whole.within_reach()
        return whole.without_steady_rows(stored, arriving)

    def _difference(
        self, succession: Succession, known: str, pool: Sql, arriving: Sequence[Receipt], arrivals: Sql
    ) -> _Addition:
        """Remove the stored lines that are not `known` any more, and give those that are lacking."""
        store, engine, redone = self.store, self.store.engine, keys_of(succession.redone)
        # A line that is read anew may be set aside for another reason, with the same text.
        is_anew = is_among("datafeed_key", keys_of(arriving))
        intact = where(of_deliveries(succession.lines, redone), "kind = 'good' OR NOT $it", it=is_anew)
        if self.amendments:
            intact = not_among(intact, POSITION, self.amendments.all)
        wanted = of_deliveries(known, keys_of(self._receipts))
        lacking = not_among(wanted, _SAME_LINE, intact)
        parts = [self._shaped(among(arrivals, POSITION, lacking))] if arriving else []
        if redone:
            inherited = of_deliveries(lacking, redone - keys_of(arriving))
            parts.append(template("loading/inherited", rows=pool, lines=inherited, column=self._columns[2:]))
        rows = where(engine.work_table("additions", union_all(parts)).name, "true")
        if redone:
            doomed = not_among(
                of_deliveries(succession.lines, redone), POSITION, among(intact, _SAME_LINE, wanted)
            )
            store.remove(engine.work_table("doomed", doomed).name)
        bad = where(rows, IS_BAD)
        return rows, bad if engine.has_rows(bad) else None

    def _series(self) -> Series:
        table, everyone, leaving = self.store.table, self._everyone, keys_of(self.leaving)
        in_force = {key: each for key, each in (everyone | self._moving).items() if key not in leaving}
        retracted = {each.datafeed_key: each for each in self.ledger.receipts(table.name, "retracted")}

        # Of equal deliveries, the first holds the rows.
        holders = {(each.series, each.content): key for key, each in sorted(in_force.items(), reverse=True)}

        def extended(receipt: Receipt) -> int | None:
            if (key := receipt.extended_key) is None:
                return None
            earlier = everyone.get(key) or retracted[key]
            holder = holders.get((receipt.series, earlier.content))
            return holder if holder and holder < receipt.datafeed_key else extended(earlier)

        adopted = [each for each in in_force.values() if table.is_snapshot and each.series != SNAPSHOTS]
        taken_at = self._times if table.is_snapshot else None
        return Series(
            self.store, self.feed, taken_at, adopted, {key: extended(each) for key, each in in_force.items()}
        )

    def _store(self, additions: Sequence[_Addition]) -> None:
        if not (additions and self._receipts):
            return
        rows = (
            additions[0][0] if len(additions) == 1 else union_all(self._shaped(each) for each, _ in additions)
        )
        bad = [self._timed(self._shaped(each)) for _, each in additions if each is not None]
        good = where(rows, f"NOT ({IS_BAD})") if bad else rows
        self.store.add(self.feed.source_name, self._timed(good), union_all(bad) if bad else None)

    def _follow_absences(self, before: _Before) -> None:
        """Rows have gone out of force, or come back."""
        store = self.store
        moved = template(
            "loading/differing", before=before.absences, after=self._absences_of(before.deliveries)
        )
        if rows := store.engine.work_table("touched", among(store.table.stored, POSITION, moved)):
            store.execution.touched.append(rows.name)
        if store.table.is_snapshot:
            store.follow_snapshots(before.redone, self._timing(self._receipts))

    def _keep_in_order(self) -> None:
        times = [self._times[each.datafeed_key] for each in self._receipts]
        if times and self._loaded and min(times) < max(each.received_at for each in self._loaded):
            self.store.keep_in_order(lambda: self._timing([*self._everyone.values()]))

    def _absences_of(self, deliveries: Collection[int]) -> Sql:
        return of_deliveries(absences_that_matter(self.store.table), deliveries)

    @property
    def _columns(self) -> list[str]:
        given = (column.name for column in (*POSITION, *self.store.table.given))
        return [*given, "_flags", "_rejection", "_raw", "_is_filtered"]

    def _shaped(self, rows: Sql) -> Sql:
        return select({name: name for name in self._columns}, rows)

    def _timing(self, receipts: Sequence[Receipt]) -> Sql:
        # A row that is read anew is judged as if it had just come.
        now = self.store.execution.run.now if self.amendments else None
        rows = [
            (each.datafeed_key, now or each.received_at, self._times[each.datafeed_key], each.dated)
            for each in receipts
        ]
        return self.store.engine.listed(_TIME_COLUMNS, rows)

    def _timed(self, rows: Sql) -> Sql:
        """With `_received_at` and `_as_of`. A join is spared where they are the same for all."""
        columns: dict[str, Value] = {name: name for name in (*self._columns, "_received_at", "_as_of")}
        columns |= {SNAPSHOT_AT.name: "_as_of"} if self.store.table.is_snapshot else {}
        if (
            self.store.minds_dates
            or self.amendments
            or len({each.received_at for each in self._receipts}) != 1
        ):
            joined = """
                SELECT line.*, delivery._received_at, delivery._as_of
                FROM $rows AS line JOIN $timing AS delivery ON delivery.datafeed_key = line.datafeed_key
            """
            return select(columns, sql(joined, rows=rows, timing=self._timing(self._receipts)))
        return select(
            columns | dict.fromkeys(("_received_at", "_as_of"), self._receipts[0].received_at), rows
        )
