"""Scenarios give the same tables on both engines.

Playing every scenario on Trino would take an hour. It gets the tours and, for any template that those
miss, the cheapest Markdown scenario that runs it. Playing them on DuckDB first shows what each runs.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from tests.project import Project
from tests.scenarios import all_scenarios
from tests.trino.cluster import new_schema
from tests.trino.coverage import cheapest_cover, due_on_the_warehouse, run_by
from tests.trino.playing import play_on_both, survey
from tests.trino.tours import TOURS

pytestmark = pytest.mark.trino


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    found = {}
    for scenario in (*TOURS, *(each for each in all_scenarios() if each.suits_any_engine)):
        if scenario in TOURS or due_on_the_warehouse(found.values()) - run_by(found.values()):
            surveyed = survey(scenario, Project(tmp_path_factory.mktemp("survey")))
            found |= {(scenario, inspection): trace for inspection, trace in surveyed.items()}
    return found


def test_no_template_is_left_out(traces):
    chosen = [traces[key] for key in cheapest_cover(traces, TOURS)]
    assert sorted(due_on_the_warehouse(traces.values()) - run_by(chosen)) == [], "no scenario runs these"


def test_both_engines_give_the_same_tables(traces, cluster, store, tmp_path, subtests):
    """The last tour has its tables and its staged rows in an object store, as on a real cluster."""
    in_store = {"catalog": "in_store", "staging": {"catalog": "hive", "location": "s3://lake/staging"}}
    chosen, run_on_trino = cheapest_cover(traces, TOURS), set()
    scenarios = sorted({scenario for scenario, _ in chosen}, key=lambda each: -traces[each, None].statements)
    # A single client leaves the cluster idle for much of the time.
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        plays = {
            scenario: pool.submit(
                play_on_both,
                scenario,
                {inspection for each, inspection in chosen if each == scenario},
                tmp_path / str(number),
                cluster.warehouse(new_schema(), **(in_store if scenario == TOURS[-1] else {})),
            )
            for number, scenario in enumerate(scenarios)
        }
        for scenario, play in plays.items():
            with subtests.test(scenario.name):
                run_on_trino |= play.result()
    assert sorted(run_by(traces.values()) - run_on_trino) == []
    assert any(name.endswith(".parquet") for name in store.files.find("lake/tables"))
    assert store.files.find("lake/staging") == []
