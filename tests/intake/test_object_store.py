"""A landing folder in Azure Blob Storage, served by Azurite on this machine."""

import base64
import os
import socket
import subprocess
import time
from pathlib import Path

import fsspec
import pytest

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.model.source import Source

pytestmark = pytest.mark.system

TOOLS = Path(__file__).parents[2] / ".tools" / "azurite"
LANDING = "abfs://lake/landing"


@pytest.fixture(scope="module")
def store():
    program = TOOLS / "node_modules" / ".bin" / "azurite-blob"
    if not program.exists():
        TOOLS.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--prefix", TOOLS, "azurite@3.35.0"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = base64.b64encode(os.urandom(32)).decode()
    options = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    address = f"AccountName=test;AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/test"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AZURITE_ACCOUNTS", f"test:{key}")
        patch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"DefaultEndpointsProtocol=http;{address}")
        with subprocess.Popen(
            [program, "--blobHost", "127.0.0.1", "--blobPort", str(port), *options]
        ) as server:
            try:
                wait_for(port)
                # The test's own client, which shares no cached listing with the product's.
                azure = fsspec.filesystem("abfs", skip_instance_cache=True)
                azure.mkdir("lake")
                yield azure
            finally:
                server.terminate()


def wait_for(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("Azurite did not start")


def test_files_are_listed_read_and_watched(dock, store):
    for mistyped in (LANDING, "abfs://laek"):
        with pytest.raises(LateEtlError, match="is not there"):
            list_landed(mistyped, "s", Source())
    store.pipe_file("lake/landing/.keep", b"")
    assert list_landed(LANDING, "s", Source()) == list_landed("abfs://lake", "s", Source()) == []
    dock.parquet("b.parquet", "SELECT 2 AS n")
    store.pipe_file("lake/landing/s/2024/a [1].csv", b"n\n1\n")
    store.pipe_file("lake/landing/s/b.parquet", dock.path("b.parquet").read_bytes())
    for other in ("s/_SUCCESS", "s/.staging/c.csv", "s_old/c.csv"):
        store.pipe_file(f"lake/landing/{other}", b"n\n9\n")
    feed, intake = dock.feed({"n": "integer"}), Intake(dock.engine, LANDING)

    assert dock.stage(feed, intake)["n"] == [1, 2]
    first, second = dock.deliveries
    assert [first.landed.path, second.landed.path] == ["s/2024/a [1].csv", "s/b.parquet"]
    assert intake.changed(feed, dock.deliveries) == []
    assert [it.path for it in list_landed(LANDING, "s", Source(files="s_*/*.csv"))] == ["s_old/c.csv"]

    (unread := Intake(dock.engine, LANDING)).offered(feed)
    # The same size, and most likely within the same second.
    store.pipe_file("lake/landing/s/2024/a [1].csv", b"n\n3\n")
    store.rm_file("lake/landing/s/b.parquet")
    assert intake.changed(feed, dock.deliveries) == [first, second]
    assert dock.stage(feed, Intake(dock.engine, LANDING))["n"] == [3]
    with pytest.raises(LateEtlError, match="could not be fetched"):
        unread.fingerprint(feed, second.landed)


def test_a_wrong_key_is_an_error_and_not_an_empty_folder(store, monkeypatch):
    good = os.environ["AZURE_STORAGE_CONNECTION_STRING"]
    key = os.environ["AZURITE_ACCOUNTS"].removeprefix("test:")
    monkeypatch.setenv(
        "AZURE_STORAGE_CONNECTION_STRING", good.replace(key, base64.b64encode(b"wrong").decode())
    )
    type(store).clear_instance_cache()
    try:
        with pytest.raises(LateEtlError, match="could not be listed"):
            list_landed(LANDING, "s", Source())
    finally:
        type(store).clear_instance_cache()
