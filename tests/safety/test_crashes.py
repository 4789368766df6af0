"""However a load ends, each table is as before or as after, and the next load finishes the job."""

import multiprocessing
import os
import random
import re
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Timer

import duckdb
import pytest

from lateetl_assets.errors import LateEtlError, WarehouseError
from lateetl_assets.operations.unfinished import STOPPED
from lateetl_assets.warehouse.duckdb import file
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql
from tests.project import Project
from tests.safety.shop import FIRST_DAY, MODEL, SECOND_DAY, contents, deliver, load, open_shop

KILLS = int(os.environ.get("LATEETL_KILLS", "8"))
# Failures inside a transaction all end in its rollback, so only every so many are tried.
STRIDE = int(os.environ.get("LATEETL_FAILURE_STRIDE", "10"))
PUBLISH = "publish: copy.duckdb\n"


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    """The shop with its second day delivered, but not loaded."""
    project = Project(tmp_path_factory.mktemp("before"))
    open_shop(project, MODEL + PUBLISH, days=1)
    deliver(project, SECOND_DAY)
    return project


@pytest.fixture(scope="module")
def undisturbed(loaded_shop):
    return contents(loaded_shop)


class Faulty:
    """A DuckDB connection that raises an error in place of one statement."""

    def __init__(self, monkeypatch, position=None, error=duckdb.IOException):
        self.statements, self.position, self.error = [], position, error
        self._connect = file.connect
        monkeypatch.setattr(file, "connect", self.connect)

    def connect(self, *arguments, **settings):
        self.connection = self._connect(*arguments, **settings)
        return self

    def execute(self, statement):
        self.statements.append(statement)
        if len(self.statements) - 1 == self.position:
            raise self.error("injected")
        return self.connection.execute(statement)

    def __getattr__(self, name):
        return getattr(self.connection, name)


def errors(project):
    return [error for (error,) in project.rows("SELECT error FROM dim_audit WHERE error IS NOT NULL")]


def assert_before_or_after(project, *moments):
    with open_warehouse(project.star, read_only=True) as warehouse:
        for name in project.star.facts:
            assert warehouse.state.of(name).totals in [moment[f"totals of {name}"] for moment in moments]


def assert_finishes(project, undisturbed, day=1):
    assert load(project, day).ok
    assert contents(project) == undisturbed
    query = "SELECT * FROM fact_lines ORDER BY order_id, line"
    with duckdb.connect(project.folder / "copy.duckdb", read_only=True) as copy:
        assert copy.execute(query).fetchall() == project.rows(query)


def fail_at(position, project, error=duckdb.IOException, tables=None):
    with pytest.MonkeyPatch.context() as monkeypatch:
        faulty = Faulty(monkeypatch, position, error)
        with suppress(LateEtlError):
            load(project, tables=tables)
    return faulty.statements


def stored(project):
    """All that decides what the next load does, which leaves out dim_audit and the runs' random ids."""
    with duckdb.connect(project.folder / "warehouse.duckdb", read_only=True) as connection:
        names = connection.execute("SELECT table_name FROM duckdb_tables() ORDER BY ALL").fetchall()
        rows = [connection.execute(f"FROM {name}").fetchall() for (name,) in names if name != "dim_audit"]
    return re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "", repr([sorted(map(repr, each)) for each in rows]))


def positions_to_fail(statements):
    is_inside = False
    for position, statement in enumerate(statements):
        is_inside &= statement != "COMMIT"
        if not is_inside or position % STRIDE == 0:
            yield position
        is_inside |= statement.endswith("BEGIN")


@pytest.mark.system
def test_a_failure_at_any_statement(before, undisturbed, new_project):
    """Each table's load fails at each statement in turn. Each state that this leaves is loaded on from."""
    first_day, start, failures, seen = contents(before), new_project(before), 0, set()
    tables = [*start.star.tables]
    for table in tables:
        start.model(MODEL + PUBLISH * (table == tables[-1]))
        statements = fail_at(None, after := new_project(start), tables=[table])
        for position in positions_to_fail(statements):
            failures += 1
            project = new_project(start)
            assert len(fail_at(position, project, tables=[table])) > position
            if (state := stored(project)) not in seen:
                seen.add(state)
                project.model(MODEL + PUBLISH)
                assert_before_or_after(project, first_day, undisturbed)
                assert_finishes(project, undisturbed)
            shutil.rmtree(project.folder)
        start = after
    print(f"{failures} failures left {len(seen)} different states")


@pytest.fixture(scope="module")
def midway(before, tmp_path_factory):
    """The position of the first statement that works out a dimension's versions."""
    trial = Project(shutil.copytree(before.folder, tmp_path_factory.mktemp("trial"), dirs_exist_ok=True))
    return next(
        n for n, each in enumerate(fail_at(None, trial)) if re.match(r'.* "work_\d+_versions" AS', each)
    )


def test_a_failed_table_is_audited_and_its_facts_wait(before, midway, undisturbed, new_project):
    project = new_project(before)
    fail_at(midway, project)
    assert "injected" in errors(project)[0]
    assert "failed" in project.run("status")
    assert_finishes(project, undisturbed)


def test_an_interrupt_ends_the_whole_load_and_shows_in_the_ledger(before, midway, undisturbed, new_project):
    project = new_project(before)
    with pytest.raises(KeyboardInterrupt):
        fail_at(midway, project, lambda _: RuntimeError("Query interrupted"))
    assert_finishes(project, undisturbed)
    assert errors(project) == [STOPPED]


def test_ctrl_c_during_a_statement_is_an_interrupt(project):
    project.model(MODEL)
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), open_warehouse(project.star) as opened, opened.transaction():
            opened.engine.run(sql("CREATE TABLE begun AS SELECT 1 AS one"))
            Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            opened.engine.rows(sql("SELECT sum(range) FROM range(200000000)"))
            # DuckDB sometimes hears the signal only when the statement ends.
            time.sleep(30)
    finally:
        signal.signal(signal.SIGINT, former)
    assert project.rows("SELECT table_name FROM duckdb_tables()") == []


def test_running_out_of_memory_names_the_limit(project):
    model = "facts:\n  f: {source: f, grain: [id], event_at: at, columns: {id: text, at: date}}\n"
    project.model(model)
    project.run("load")
    project.deliver("f/1.csv", "id,at\n" + "".join(f"{n:060},2024-01-01\n" for n in range(50_000)))
    project.model(model + "memory_limit: 4MB")
    assert "memory_limit" in project.run("load", 1)
    project.model(model)
    project.run("load")
    assert project.rows("SELECT count(*) FROM fact_f") == [(50_000,)]


def start_load(project, day=1, largest_file=None):
    """In a process forked from one that has done the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=_load, args=(str(project.folder), day, largest_file))
    process.start()
    return process


def _load(folder, day, largest_file):
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with suppress(LateEtlError):
        if load(Project(Path(folder)), day).ok:
            return
    raise SystemExit(3)


def exit_code(process):
    process.join()
    return process.exitcode


@pytest.mark.system
@pytest.mark.parametrize("largest_file", [100, 20_000, 40_000, 80_000, 160_000])
def test_a_disk_that_takes_no_more(largest_file, before, undisturbed, new_project):
    project = new_project(before)
    assert exit_code(start_load(project, largest_file=largest_file)) == 3
    assert_before_or_after(project, contents(before), undisturbed)
    assert_finishes(project, undisturbed)


@pytest.mark.system
def test_kills_at_random_moments(before, undisturbed, new_project):
    """LATEETL_KILLS sets how many. A quarter of the rounds start with no warehouse."""
    empty = new_project()
    empty.model(MODEL + PUBLISH)
    deliver(empty, FIRST_DAY)
    rounds = [(before, 1, undisturbed)] * 3 + [(empty, 0, contents(before))]
    exit_code(start_load(new_project(before)))
    started = time.monotonic()
    exit_code(start_load(new_project(before)))
    duration, kills, audited, dice = time.monotonic() - started, 0, 0, random.Random(9)
    while kills < KILLS:
        original, day, expected = dice.choice(rounds)
        project = new_project(original)
        # Each load recovers from the kill before it and gets further, until one ends by itself.
        for _ in range(8):
            process = start_load(project, day)
            process.join(dice.uniform(0, duration / 2))
            process.kill()
            if exit_code(process) == 0:
                break
            assert process.exitcode == -signal.SIGKILL
            kills += 1
            if day:
                assert_before_or_after(project, rounds[-1][2], undisturbed)
        assert_finishes(project, expected, day)
        assert set(errors(project)) <= {STOPPED}
        audited += len(errors(project))
    print(f"{kills} kills, {audited} of them after the run had begun to write")
    assert audited


@pytest.mark.system
def test_eight_loads_racing(before, undisturbed, new_project):
    project = new_project(before)
    assert [exit_code(each) for each in [start_load(project) for _ in range(8)]] == [0] * 8
    assert contents(project) == undisturbed
    assert project.rows("SELECT count(DISTINCT run_id) FROM dim_audit") == [(2,)]


def test_a_failed_load_leaves_no_state_even_if_the_warehouse_is_briefly_unreadable(project, monkeypatch):
    def fail(*_):
        monkeypatch.setattr("lateetl_assets.warehouse.opening._committed_state", fail)
        raise WarehouseError("a worker has gone")

    project.model("facts:\n  f: {source: f, grain: [id], event_at: at, columns: {id: text, at: date}}\n")
    project.deliver("f/1.csv", "id,at\n1,2024-01-01\n")
    monkeypatch.setattr("lateetl_assets.loading.table_load.table_warnings", fail)
    project.run("load", 1)
    monkeypatch.undo()
    project.run("load")
    assert project.rows("SELECT count(*) FROM fact_f JOIN dim_date USING (date_key)") == [(1,)]
