"""The Dagster jobs, on the warehouse that the model names."""

import pytest

from lateetl_assets.orchestration.definitions import build_definitions

pytestmark = pytest.mark.trino


def test_the_load_job_loads_and_checks(twins):
    twins.deliver()
    job = build_definitions(twins.trino.folder / "lateetl.yaml").resolve_job_def("lateetl_load")

    checks = {each.check_name: each.passed for each in job.execute_in_process().get_asset_check_evaluations()}

    assert checks["accounting"]
    twins.assert_alike()
