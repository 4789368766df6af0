import shutil
from itertools import count

import pytest

from tests.project import Project
from tests.safety.shop import open_shop


@pytest.fixture
def new_project(tmp_path):
    """Makes further projects, empty or as copies."""
    numbers = count(1)

    def make(original=None):
        folder = tmp_path / f"project {next(numbers)}"
        if original:
            shutil.copytree(original.folder, folder)
        project = Project(folder)
        project._seconds = count(1_800_000_000)
        return project

    return make


@pytest.fixture(scope="session")
def loaded_shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    open_shop(project)
    return project


@pytest.fixture
def shop(loaded_shop, new_project):
    """The shop after its second day."""
    return new_project(loaded_shop)
