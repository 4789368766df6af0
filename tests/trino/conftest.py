from functools import partial

import pytest

from tests.project import Project
from tests.trino.cluster import new_schema, running_cluster
from tests.trino.twins import Twins


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def store(cluster):
    """The S3-compatible server that the cluster's catalogs point to."""
    from tests.s3 import running_store

    with running_store(cluster.ports["s3"]) as running:
        yield running


@pytest.fixture
def schema():
    return new_schema()


@pytest.fixture
def warehouse(cluster, schema):
    """Makes the model's `warehouse` line, with some keys changed."""
    return partial(cluster.warehouse, schema)


@pytest.fixture
def on_trino(tmp_path, warehouse):
    return Project(tmp_path / "trino", warehouse())


@pytest.fixture
def on_duckdb(tmp_path):
    return Project(tmp_path / "duckdb")


@pytest.fixture(scope="session")
def twins(tmp_path_factory, cluster):
    return Twins(tmp_path_factory.mktemp("twins"), cluster.warehouse(new_schema()))
