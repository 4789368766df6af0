"""The way there does not matter: after any operation, the warehouse is what a fresh load would give.

pytest tests/proof/operations                                       # the quick run: always seed 0
LATEETL_PROOF_SEQUENCES=500 LATEETL_PROOF_SEED=7 pytest -s tests/proof/operations
"""

import gzip
import os
from collections import Counter
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
import yaml
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, ModelError
from lateetl_assets.loading.steady import Sides
from lateetl_assets.operations.adopt import History, adopt
from lateetl_assets.operations.loader import load
from lateetl_assets.operations.migrate import migrate
from lateetl_assets.operations.replay import replay
from lateetl_assets.operations.retract import retract
from lateetl_assets.warehouse import opening
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine, connect
from tests.project import Project
from tests.proof.operations import reference
from tests.proof.operations.world import (
    FILTERS,
    FORMULAS,
    HEADER,
    KINDS,
    USES,
    Delivery,
    Model,
    adopted_history,
    line,
)
from tests.safety.shop import contents
from tests.trail import Trail

SEQUENCES = int(os.environ.get("LATEETL_PROOF_SEQUENCES", "5"))
SEED = int(os.environ.get("LATEETL_PROOF_SEED", "0"))
# Shrinking a sequence takes minutes.
SHRINKS = os.environ.get("LATEETL_PROOF_SHRINK") != "no"
START = datetime(2024, 2, 1)

of = st.sampled_from
lines = st.builds(
    line,
    id=st.integers(1, 3),
    day=st.integers(1, 3),
    rev=st.integers(1, 2),
    void=of(["", "", "", "true"]),
    tag=of("aab"),
    n=of(["1", "12", "-1", "2.5", "x"]),
)
choices = st.integers(0, 11)
CHANGES = {
    "formula": [*FORMULAS],
    "filter": [*FILTERS],
    "number": ["double"],
    "has_versions": [True, False],
    "has_note": [True],
    "scd": [1, 2],
    "source": ["rows", "renamed"],
    "when_gone": ["keep", "remove"],
}
changes = st.one_of(*(st.tuples(st.just(key), of(values)) for key, values in CHANGES.items()))
played = Counter()
# What a fresh load gives, by model, history and deliveries. Drawn sequences often begin alike.
fresh_loads = {}


class Warehouse(Project):
    def __init__(self, folder, model, history):
        super().__init__(folder)
        self.declare(model)
        self.deliver("uses/1.csv", USES) if model.policy else (folder / "landing").mkdir()
        if history:
            self.write("history.csv", history)
            adopt(self.planned, "t", History(folder / "history.csv"), merge=True, run=Run("adopt", now=START))

    def declare(self, model):
        self.model(yaml.safe_dump(model.declared()))
        self.planned = super().star

    @property
    def star(self):
        return self.planned

    def load(self, now):
        return load(self.planned, run=Run(now=now))

    def said(self, **keys):
        """A reject's path is its file's, which may have moved."""
        found = contents(self, **keys)
        found["rejects_t"] = sorted((row | {"path": None} for row in found["rejects_t"]), key=repr)
        return found


class Fresh(Warehouse):
    """It compares every row of a file that is sent again."""

    def __init__(self, engine, folder, model, history):
        self.engine, self.of, self.loads = engine, model, []
        with _opened(self.engine):
            super().__init__(folder, model, history)

    def can_go_on_to(self, model, loads):
        return model == self.of and loads[: len(self.loads)] == self.loads

    def said_after(self, loads):
        with _opened(self.engine), patch.object(Sides, "without_steady_rows", lambda sides, *_: sides):
            for deliveries in loads[len(self.loads) :]:
                for each in deliveries:
                    self.deliver(each.path, each.text)
                assert self.load(deliveries[-1].at if deliveries else START + timedelta(hours=1)).ok
            self.loads = loads
            return self.said(is_verified=False)


def _opened(engine):
    """Whoever opens a warehouse meanwhile gets this engine. Opening a file takes longer than reading it."""
    return patch.object(opening, "open_file", lambda *_, **__: nullcontext((engine, None)))


class Operations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.now, self.serials = TemporaryDirectory(), START, count(1)
        self.in_force, self.may_replay = [], False
        # Each file's first path -> where it lies, and the delivery that it is.
        self.files, self.trail = {}, None
        self.engines, self.last_fresh = ExitStack(), None

    def teardown(self):
        with self.scratch, self.engines:
            if self.trail:
                played["sequences"] += 1
                self.trail.look_back()
                self.warehouse.said(is_verified=True)

    @initialize(
        kind=of(KINDS),
        timezone=of(["UTC", "America/New_York"]),
        when_gone=of(["remove", "keep", None]),
        replace_by=of([None, None, "file", "at"]),
        first=st.lists(changes, max_size=2),
        policy=of([None, None, "queue", "unknown"]),
        adopted=st.none()
        | st.lists(
            st.tuples(st.integers(1, 3), of(["2023-01-01", "2024-01-02 12:00"]), of("ab")),
            min_size=1,
            max_size=3,
        ),
        rows=st.lists(lines, min_size=1, max_size=4),
        is_in_a_file=of([False, False, False, True]),
    )
    def declare(self, kind, timezone, when_gone, replace_by, first, policy, adopted, rows, is_in_a_file):
        if not is_in_a_file:
            self.engines.enter_context(_opened(self._in_memory()))
        model = Model(kind, timezone, when_gone, replace_by if kind == "fact" else None)
        self.model = replace(model, policy=policy if model.is_dimension else None)
        for change in first:
            self.model = self._changed(*change)
        self.history = adopted and model.is_dimension and adopted_history(adopted)
        self.warehouse = Warehouse(self._folder(), self.model, self.history)
        self.trail = Trail(self.warehouse)
        played["adopt"] += bool(self.history)
        self.deliver(rows, 1, 0)

    @rule(rows=st.lists(lines, max_size=4), day=st.integers(0, 3), part=st.integers(0, 1))
    def deliver(self, rows, day, part):
        name = f"{next(self.serials)}.csv"
        path = f"t/{name}"
        if self.model.is_snapshot or (day and self.model.kind == "undated dimension"):
            path = f"t/2024-01-0{day + 1}/{name}"
        if self.model.is_snapshot:
            # A snapshot with no rows would be refused.
            rows = [line(10 + part, 1, 1, "", "a", 1), *rows]
        self._send("deliver", Delivery(path, HEADER + "".join(rows), self.now), path)

    @precondition(lambda self: self.in_force and not self.model.is_snapshot)
    @rule(which=choices)
    def copy(self, which):
        self.deliver(self.in_force[which % len(self.in_force)].lines, 0, 0)

    @precondition(lambda self: self.files)
    @rule(
        which=choices,
        dropped=st.sets(st.integers(0, 3), max_size=2),
        added=st.lists(st.tuples(choices, lines), max_size=2),
        earlier=st.booleans(),
    )
    def overwrite(self, which, dropped, added, earlier):
        place, last = self._file(which)
        base = next((each for each in self.in_force if earlier and each.path == last.path), last)
        anchors = int(self.model.is_snapshot)
        rows = [row.rstrip("\n") + "\n" for n, row in enumerate(base.lines, -anchors) if n not in dropped]
        for at, row in added:
            rows.insert(anchors + at % (len(rows) + 1), row)
        self._send("overwrite", last.followed_by(rows, self.now), place)

    @precondition(lambda self: self.files)
    @rule(which=choices, rows=st.lists(lines, max_size=2), cut=of([0, 0, 1, 2]))
    def grow(self, which, rows, cut):
        """A file that was cut short in its last field goes on with that field."""
        place, last = self._file(which)
        added = "" if last.text.endswith("\n") else "2\n" if last.text[-1] in "1,-" else "\n"
        added += "".join(rows)
        cut = min(cut, len(added), len(added.rpartition(",")[2])) if rows and ".5" not in rows[-1] else 0
        self._send("grow", replace(last, text=last.text + added[: len(added) - cut], at=self.now), place)

    @precondition(lambda self: self.files)
    @rule(which=choices, how=of(["archive", "rename", "compress", "remove"]))
    def move(self, which, how):
        place, last = self._file(which)
        file = self.warehouse.folder / "landing" / place
        if how == "remove":
            file.unlink()
            del self.files[last.path]
        elif not (how == "compress" and place.endswith(".gz")):
            moved = {
                "archive": file.parent / "old" / file.name,
                "rename": file.with_name(f"x{file.name}"),
            }.get(how, Path(f"{file}.gz"))
            moved.parent.mkdir(exist_ok=True)
            file.rename(moved)
            if how == "compress":
                moved.write_bytes(gzip.compress(moved.read_bytes()))
            self.files[last.path] = moved.relative_to(self.warehouse.folder / "landing").as_posix(), last
        result = self.warehouse.load(self._tick())
        assert result.ok and not result.tables["t"].paths, result
        self._compare(how)

    @precondition(lambda self: self.in_force)
    @rule(which=choices)
    def retract(self, which):
        wrong = self.in_force[which % len(self.in_force)]
        [(path,)] = self.warehouse.rows(f"SELECT path FROM dim_datafeed WHERE datafeed_key = {wrong.key}")
        staying = [each for each in self.in_force if each is not wrong]
        try:
            assert retract(
                self.warehouse.planned, path, delivery=wrong.key, run=Run("retract", now=self._tick())
            ).ok
        except LateEtlError as error:
            assert any(self._is_refused(staying[: n + 1]) for n in range(len(staying))), error
        else:
            self.in_force = staying
        assert self.warehouse.load(self._tick()).ok
        self._compare("retract")

    @precondition(lambda self: self.may_replay)
    @rule()
    def replay(self):
        assert replay(self.warehouse.planned, run=Run("replay", now=self._tick())).ok
        self._compare("replay")

    @rule(change=changes, is_loaded=st.booleans())
    def change_model(self, change, is_loaded):
        model = self._changed(*change)
        # Under another model, what was a reject may be a row that went. Only `when_gone` can then settle it.
        model = replace(model, when_gone=model.when_gone or "keep")
        if change[0] == "has_note" and not all(self._is_in_its_file(each) for each in self.in_force):
            return
        if self.history and change[0] in ("has_note", "scd"):
            return
        self.warehouse.declare(model)
        try:
            now = self._tick()
            result = (
                self.warehouse.load(now)
                if is_loaded
                else migrate(self.warehouse.planned, run=Run(now=now))[1]
            )
        except ModelError as error:
            assert "--forward-only" in str(error) and change[0] in ("formula", "filter")
            assert "note" in f"{model.formula} {model.filter}" and not self.model.has_note
            assert not all(self._is_in_its_file(each) for each in self.in_force)
            self.warehouse.declare(self.model)
        else:
            assert result.ok, result
            self.model = model
        self._compare("change the model")

    def _changed(self, key, value):
        is_possible = key != "has_versions" or self.model.kind not in ("log", "fact snapshots")
        return replace(self.model, **{key: value}) if is_possible else self.model

    def _is_in_its_file(self, delivery):
        _, last = self.files.get(delivery.path, (None, None))
        if self.model.is_snapshot:
            return last is delivery
        return last in self.in_force and delivery.text.endswith("\n") and last.text.startswith(delivery.text)

    def _file(self, which):
        return [*self.files.values()][which % len(self.files)]

    def _send(self, operation, delivery, place):
        _, last = self.files.get(delivery.path, (None, None))
        if last and last.text == delivery.text:
            return
        delivery = replace(delivery, at=self._tick())
        self._put(place, delivery)
        result = self.warehouse.load(delivery.at)
        if not self._is_copied(delivery):
            assert result.ok != self._is_refused([*self.in_force, delivery]), result
        if result.ok:
            [(key,)] = self.warehouse.rows(
                f"SELECT max(datafeed_key) FROM dim_datafeed WHERE path = '{place}'"
            )
            if key > max((each.key for each in (last, *self.in_force) if each), default=0):
                delivery = replace(delivery, key=key)
                self.in_force.append(delivery)
            self.files[delivery.path] = place, delivery
        else:
            self._put(place, last)
            assert self.warehouse.load(self._tick()).ok
        self._compare(operation if result.ok else "refuse")

    def _put(self, place, delivery):
        file = self.warehouse.folder / "landing" / place
        self.warehouse.deliver(place, delivery.text)
        if place.endswith(".gz"):
            file.write_bytes(gzip.compress(delivery.text.encode()))

    def _is_refused(self, deliveries):
        model, last = self.model, deliveries[-1]
        if model.is_snapshot:
            return False
        if model.replace_by == "file":
            is_first = all(each.path != last.path for each in deliveries[:-1])
            return not is_first and all(row.kind != "good" for row in reference.read(model, last))
        return not (model.when_gone or model.replace_by) and reference.in_force(model, deliveries)[1] > 0

    def _is_copied(self, *more):
        """The reference does not know that a log counts a copy of a file once."""
        texts = {(each.path, each.text) for each in (*self.in_force, *more) if each.lines}
        return self.model.kind == "log" and len({text for _, text in texts}) < len(texts)

    def _compare(self, operation):
        played[operation] += 1
        with opening.open_warehouse(self.warehouse.planned, read_only=True) as held, _opened(held.engine):
            self.trail.follow()
            found = self.warehouse.said(is_verified=False)
        if (state := (self.model, self.history or None, *self.in_force)) not in fresh_loads:
            # The first load is a fresh one.
            fresh_loads[state] = self._fresh() if self.trail.seen[1:] else found
        assert found == fresh_loads[state]
        totals = found["totals of t"]
        self.may_replay = operation != "replay" and totals["rejected"] + totals["discarded"] > 0
        if self.history or self._is_copied():
            return
        if self.model.is_dimension:
            names, rows, wanted = (
                ("id", "valid_from", "tag", "is_deleted", "total"),
                found["dim_t"],
                reference.versions,
            )
        else:
            names, rows, wanted = ("id", "at", "tag", "n", "total"), found["fact_t"], reference.active_facts
        if (expected := wanted(self.model, self.in_force)) is not None:
            played["with the reference"] += 1
            assert Counter(tuple(row[name] for name in names) for row in rows if row["id"]) == Counter(
                expected
            )

    def _fresh(self):
        """A fresh warehouse that has had the first of the loads need not have them again."""
        loads = _in_loads(self.model, self.in_force)
        if not (self.last_fresh and self.last_fresh.can_go_on_to(self.model, loads)):
            self.last_fresh = Fresh(self._in_memory(), self._folder(), self.model, self.history)
        said, texts = self.last_fresh.said_after(loads), {}
        for each in self.in_force:
            # Once what came between them is retracted, two deliveries can be equal. No file can show that.
            for term in ("received", "duplicate"):
                said["totals of t"][term] += len(each.lines) * (texts.get(each.path) == each.text)
            texts[each.path] = each.text
        return said

    def _in_memory(self):
        return self.engines.enter_context(closing(DuckDBEngine(connect(None))))

    def _folder(self):
        return Path(self.scratch.name, str(next(self.serials)))

    def _tick(self):
        self.now += timedelta(hours=1)
        return self.now


def _in_loads(model, deliveries):
    """Deliveries share a load wherever that keeps their order and their times."""
    loads = [[]]
    for each in deliveries:
        is_last = all(_order(each.path) > _order(other.path) for other in loads[-1])
        if loads[-1] and (not is_last or model.kind == "undated dimension"):
            loads.append([])
        loads[-1].append(each)
    return loads


def _order(path):
    return path.rpartition("/")[0], int(Path(path).stem)


def test_every_operation_ends_where_a_fresh_load_would():
    options = settings(
        max_examples=SEQUENCES,
        stateful_step_count=6,
        database=None,
        phases=[Phase.generate, *[Phase.shrink] * SHRINKS],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(Operations), settings=options)
    print(dict(played))
    assert played["with the reference"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_change_of_model_ends_where_a_fresh_load_would(kind):
    """Drawn sequences can go for long without some pair of a kind and a change."""
    state, rows = Operations(), [line(1, 1, 2, "", "a", 1), line(2, 1, 1, "", "b", "2.5")]
    try:
        state.declare(kind, "UTC", "remove", None, [], "unknown", None, rows, False)
        state.deliver([line(1, 2, 1, "", "b", -1), line(2, 2, 1, "true", "a", 1)], 2, 1)
        state.overwrite(0, {0}, [(0, line(3, 3, 1, "", "a", 12))], False)
        for key, values in CHANGES.items():
            for value in values:
                if value != getattr(state.model, key):
                    state.change_model((key, value), True)
    finally:
        state.teardown()
