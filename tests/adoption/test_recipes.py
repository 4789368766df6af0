"""The recipes that need more than the scenario player."""

import re
import subprocess
import sys

import pytest

from tests.scenarios import recipe

IN_DAGSTER = """
import dagster as dg
from definitions import defs
result = defs.resolve_implicit_global_asset_job_def().execute_in_process()
assert result.asset_materializations_for_node("revenue")[0].metadata["sales"].value == 1
"""


def python_after(name, project, *arguments):
    project.run("init")
    path, code = re.search(r"`(\w+\.py)`:\n+```python\n(.*?)```", recipe(name).text, re.S).groups()
    project.write(path, code)
    ran = subprocess.run([sys.executable, *arguments], cwd=project.folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.system
def test_testing_a_model_in_ci(project):
    assert "1 passed" in python_after("Testing a model in CI", project, "-m", "pytest", "test_star.py")
    assert not (project.folder / "warehouse.duckdb").exists()


@pytest.mark.system
def test_deploying_with_dagster(project):
    project.deliver("sales/1.csv", "sale_id,sold_at,amount,customer_id\n1,2024-03-04,5,C1\n")
    python_after("Deploying with Dagster", project, "-c", IN_DAGSTER)
