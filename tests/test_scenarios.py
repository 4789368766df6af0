import pytest

from tests.scenarios import all_scenarios


@pytest.mark.parametrize("scenario", all_scenarios(), ids=lambda scenario: scenario.name)
def test_scenario(scenario, project):
    scenario.play(project)
