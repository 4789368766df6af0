"""Playing a scenario and inspecting its result, while noting what runs."""

from dataclasses import asdict
from functools import partial

from lateetl_assets.errors import ModelError
from lateetl_assets.inspection.checks import checks_of
from lateetl_assets.inspection.verify import verify
from lateetl_assets.model.clock import utc_now
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.trino.engine import TrinoEngine
from tests.project import Project
from tests.trino.comparing import assert_same, contents, steady_clock
from tests.trino.coverage import run_by, traced


def survey(scenario, project):
    """A trace of the playing, under None, and of each possible inspection."""
    return _play(scenario, project, DuckDBEngine, lambda _: True)[0]


def play_on_both(scenario, inspections, folder, warehouse):
    """Gives what was run on Trino."""
    on_duckdb, on_trino = Project(folder / "duckdb"), Project(folder / "trino", warehouse)
    _, expected = _play(scenario, on_duckdb, DuckDBEngine, inspections.__contains__)
    traces, found = _play(scenario, on_trino, TrinoEngine, inspections.__contains__)
    assert_same(contents(on_trino), contents(on_duckdb))
    assert found == expected, f"{found} on Trino, but {expected} on DuckDB"
    return run_by(traces.values())


def _play(scenario, project, engine_class, is_wanted):
    traces, results = {}, {}
    with steady_clock() as tick:
        with traced(engine_class) as traces[None]:
            results[None] = scenario.play(project, after_command=tick)
        try:
            star = project.star
        except ModelError:
            # The scenario shows what a wrong model says, so there is nothing to compare.
            return {}, {}
        with open_warehouse(star, read_only=True) as warehouse:
            for name, kind, inspect in _inspections(warehouse):
                if is_wanted(name):
                    with traced(engine_class) as traces[name]:
                        results[name] = asdict(inspect(warehouse))
                    traces[name].on_warehouse.add(kind)
    return traces, results


def _inspections(warehouse):
    """Each has a name, a kind that counts like a template, and a function."""
    if applied_star(warehouse) is not warehouse.star:
        return
    yield "verify", "verify", verify
    for table in warehouse.star.tables.values():
        for check in checks_of(warehouse.star, table):
            kind = f"check {getattr(check.gauge, 'func', check.gauge).__qualname__}"
            yield f"{table.name} {check.name}", kind, partial(check.measure, now=utc_now())
