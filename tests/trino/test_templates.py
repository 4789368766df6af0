"""Scenarios give the same tables on both engines.

Playing them all on Trino would take hours. So all are played on DuckDB first, to learn what each runs,
and Trino gets the tours, plus the cheapest scenarios for any template or kind of check that those miss.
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
    return {
        (scenario, inspection): trace
        for scenario in (*TOURS, *all_scenarios())
        for inspection, trace in survey(scenario, Project(tmp_path_factory.mktemp("survey"))).items()
    }


def test_no_template_is_left_out(traces):
    chosen = [traces[key] for key in cheapest_cover(traces, TOURS)]
    assert sorted(due_on_the_warehouse(traces.values()) - run_by(chosen)) == [], "no scenario runs these"


def test_both_engines_give_the_same_tables(traces, cluster, tmp_path, subtests):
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
                cluster.warehouse(new_schema()),
            )
            for number, scenario in enumerate(scenarios)
        }
        for scenario, play in plays.items():
            with subtests.test(scenario.name):
                run_on_trino |= play.result()
    assert sorted(run_by(traces.values()) - run_on_trino) == []
