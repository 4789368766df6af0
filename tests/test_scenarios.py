import pytest

from lateetl_assets.errors import ModelError
from lateetl_assets.inspection.verify import verify
from lateetl_assets.warehouse.opening import open_warehouse
from tests.scenarios import all_scenarios


@pytest.mark.parametrize("scenario", all_scenarios(), ids=lambda scenario: scenario.name)
def test_scenario(scenario, project):
    scenario.play(project, after_command=lambda: assert_sound(project))


def assert_sound(project):
    try:
        star = project.star
    except ModelError:
        # The scenario shows what a wrong model says.
        return
    with open_warehouse(star, read_only=True) as warehouse:
        assert [f"{each.table}: {each}" for each in verify(warehouse).findings] == []
