import secrets
import sqlite3
from contextlib import closing

import pytest

from tests.databases.shop import Database, Server
from tests.orchestration.served import free_port
from tests.trino.cluster import postgres


@pytest.fixture(scope="session")
def server():
    port, password = free_port(), secrets.token_hex()
    with postgres(port, password) as run:
        yield Server(port, password, run)


@pytest.fixture
def postgresql(server, monkeypatch):
    database = server.new_database()
    monkeypatch.setenv("SHOP", database.url)
    return database


@pytest.fixture
def sqlite(project, monkeypatch):
    file = project.folder / "the shop.db"
    monkeypatch.setenv("SHOP", "sqlite:///the shop.db")
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA journal_mode = wal")
    return Database(f"sqlite:///{file}", lambda: sqlite3.connect(file, isolation_level=None))


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def database(request):
    return request.getfixturevalue(request.param)
