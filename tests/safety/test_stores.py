"""Landing folders that fail, have gone, or hold files that nothing reads."""

import logging
import shutil
import threading
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from lateetl_assets.orchestration.rehearsal import Rehearsal
from tests.safety.test_environments import files_with

MODEL = """
dimensions:
  store: {source: stores, key: [store_id], columns: {store_id: text}}
facts:
  sales:
    source: sales
    grain: [id]
    event_at: day
    columns: {id: integer, day: date}
    references:
      store: {key: [store_id], when_missing: discard}
"""
FILES = {"stores/1.csv": "store_id\nS1\n", "sales/2024/1.csv": "id,day,store_id\n1,2024-03-04,S1\n"}
SALES = "SELECT id, store_id FROM fact_sales JOIN dim_store USING (store_key)"


def deliver(project):
    for path, content in FILES.items():
        project.deliver(path, content)


def test_the_default_folder_may_be_missing_only_until_it_has_delivered(project):
    project.model(MODEL)
    project.run("load")
    deliver(project)
    project.run("load")
    (project.folder / "landing").rename(project.folder / "elsewhere")
    assert "landing is not there" in project.run("load", 1)
    project.run("migrate --drop sales", 1)
    (project.folder / "elsewhere").rename(project.folder / "landing")
    project.run("load")
    assert project.rows(SALES) == [(1, "S1")]


def test_a_mistyped_folder_or_a_broken_link_is_no_empty_folder(project):
    project.model(MODEL + "landing: landign")
    deliver(project)
    assert "landign is not there" in project.run("load", 1)
    project.model(MODEL)
    shutil.rmtree(stores := project.folder / "landing/stores")
    stores.symlink_to("../unmounted")
    assert "a link to ../unmounted, which is not there" in project.run("load", 1)
    assert project.rows("SELECT count(*) FROM discards_sales") == [(0,)]


def test_files_that_no_source_takes_are_named(project):
    project.model(MODEL + "sources: {stores: {files: ['stores/*.csv', 'more/stores']}}")
    deliver(project)
    (project.folder / "landing/empty").mkdir()
    for path in (".keep", "sales/1.csv.part", "more/stores/.keep"):
        project.deliver(path, "")
    assert "no source takes" not in project.run("load")
    for path in ("sale/1.csv", "sale/2.csv", "stores/2.xlsx", "more/other/1.csv", "sales.csv"):
        project.deliver(path, "")
    assert "no source takes more/other/1.csv, sale/, sales.csv, stores/2.xlsx" in project.run("load")


@pytest.fixture
def ftp(project):
    """Serves the project's landing folder. It fails each command in `failing`."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    class Handler(FTPHandler):
        authorizer, auth_failed_timeout = DummyAuthorizer(), 0

        def pre_process_command(self, line, command, argument):
            if line in server.failing:
                return self.respond("450 Try again later")
            return super().pre_process_command(line, command, argument)

    def serve():
        while not stopped.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    deliver(project)
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    Handler.authorizer.add_user("etl", "hunter2", str(project.folder))
    server, stopped = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop()), threading.Event()
    server.failing, server.landing = set(), f"ftp://etl:hunter2@127.0.0.1:{server.address[1]}/landing"
    (thread := threading.Thread(target=serve)).start()
    yield server
    stopped.set()
    thread.join()


@pytest.mark.parametrize("command", ["MLSD /landing/stores", "RETR /landing/stores/1.csv"])
def test_ftp_fails_the_table_until_it_recovers(command, ftp, project):
    project.model(f"{MODEL}landing: {ftp.landing}")
    ftp.failing.add(command)
    printed = project.run("load", 1)
    assert "store failed" in printed
    assert "refused" not in printed
    ftp.failing.clear()
    project.run("load")
    assert project.rows(SALES) == [(1, "S1")]


@pytest.mark.parametrize(
    ("right", "wrong"), [("/landing", "/landign"), ("hunter2", "hunter2x"), ("ftp", "nosuch")]
)
def test_a_password_reaches_no_message_table_or_report(right, wrong, ftp, project):
    project.model(f"{MODEL}landing: {ftp.landing.replace(right, wrong)}\npublish: copy.duckdb")
    printed = project.run("load", 1) + project.run("status") + project.run("check", 1) + project.run("report")
    errors = str(project.rows("SELECT error FROM dim_audit"))
    assert "127.0.0.1" in errors
    assert "hunter2" not in printed + errors
    assert files_with(project, "hunter2") == []


@pytest.fixture
def s3():
    from tests.s3 import running_store

    with running_store() as store:
        store.files.pipe({f"lake/in/{path}": content.encode() for path, content in FILES.items()})
        yield store


@pytest.mark.system
def test_a_mistyped_prefix_or_bucket_is_no_empty_folder(s3, project):
    for landing in ("s3://lake/ni", "s3://laek/in"):
        project.model(f"{MODEL}landing: {landing}")
        assert landing in project.run("load", 1)
    s3.files.pipe({"lake/ni/.keep": b"", "lake/ni/sale/1.csv": b""})
    project.model(f"{MODEL}landing: s3://lake/ni")
    assert "no source takes sale/" in project.run("load")


@pytest.mark.system
@pytest.mark.parametrize(
    ("kind", "status"), [("LIST", 503), ("HEAD", 503), ("GET", 503), ("GET", 404), ("HEAD", 404)]
)
def test_whichever_request_fails_the_sensors_end_with_the_same_warehouse(
    kind, status, s3, project, monkeypatch
):
    def play(name):
        project.model(f"{MODEL}landing: s3://lake/in\nwarehouse: {name}.duckdb")
        s3.seen.clear()
        with dg.DagsterInstance.ephemeral() as instance:
            sensors = Rehearsal(project.star, instance, datetime.now(UTC).replace(tzinfo=None))
            sensors.run_until_idle()
            requests = s3.seen[kind]
            for _ in range(2):
                sensors.now += timedelta(hours=1)
                sensors.run_until_idle()
        return requests, [
            project.rows(query) for query in (SALES, "SELECT path FROM dim_datafeed ORDER BY 1")
        ]

    monkeypatch.setattr("lateetl_assets.orchestration.checks.checks_of", lambda *_: [])
    requests, expected = play("sound")
    assert requests
    assert expected[0] == [(1, "S1")]
    for doomed in range(1, requests + 1):
        s3.fault = lambda *request, doomed=doomed: request == (kind, doomed) and status
        assert play(f"failing_{doomed}")[1] == expected, f"{kind} number {doomed}"
    assert s3.failed == requests
