import json
import os
import subprocess
import sys
from contextlib import chdir

import pytest
from click.testing import CliRunner

from lateetl_assets.cli import main
from lateetl_assets.cli.output import print_table
from lateetl_assets.operations import loader
from lateetl_assets.warehouse.opening import open_warehouse
from tests.scenarios import ROOT

MODEL = """
dimensions:
  product:
    source: products
    key: [product_id]
    columns: {product_id: text}
facts:
  sales:
    source: sales
    grain: [sale_id]
    event_at: sold_at
    columns: {sale_id: integer, sold_at: date}
    references:
      product: {key: [product_id], when_missing: queue}
"""
SALES = "sale_id,sold_at,product_id\n"
TERMS = ("active", "superseded", "duplicate", "deleted", "queued", "discarded", "rejected")
LATEETL = [sys.executable, "-c", "from lateetl_assets.cli import main; main()"]


@pytest.fixture
def shop(project):
    project.model(MODEL)
    project.deliver("products/1.csv", "product_id\nP1\n")
    project.deliver("sales/1.csv", SALES + "1,2024-03-04,P1\n1,2024-03-04,P1\n2,2024-03-04,P2\n3,never,P1\n")
    return project


def invoke(project, *arguments):
    """With colour, as on a terminal, where click does not strip control sequences."""
    with chdir(project.folder):
        return CliRunner().invoke(main, arguments, catch_exceptions=False, color=True)


def test_status_gives_every_term_of_the_accounting(shop):
    shop.run("load --now 2024-03-04T19:00+01:00")
    sales = json.loads(shop.run("status --json"))["facts"]["sales"]
    assert [sales[term] for term in TERMS] == [1, 0, 1, 0, 1, 0, 1]
    assert (sales["received"], sales["condition"]) == (4, "up to date")
    assert sales["loaded_at"] == "2024-03-04T18:00:00"


def test_a_refused_file_is_on_stderr_and_in_status(shop):
    shop.deliver("products/2.csv", "code\nP2\n")
    result = invoke(shop, "load")
    assert result.exit_code == 1
    assert "products/2.csv was refused" in result.stderr
    assert "sales waits, because product has a refused file" in result.stderr
    assert "products/2.csv" not in result.stdout
    found = json.loads(shop.run("status --json"))
    assert found["facts"]["sales"]["condition"] == "waiting"
    assert list(found["dimensions"]["product"]["refused"]) == ["products/2.csv"]
    assert "products/2.csv was refused" in shop.run("explain product P2")


def test_a_failed_load_is_in_status(shop):
    shop.run("load product")
    with open_warehouse(shop.star) as warehouse:
        warehouse.engine.local.execute("DROP TABLE lateetl_rows_sales")
    assert "sales failed: " in shop.run("load", exit_code=1)
    assert "sales failed: " in shop.run("status")
    assert "it cannot be read" in shop.run("verify", exit_code=1)


@pytest.mark.parametrize("command", ["status", "verify", "explain sales 1"])
def test_looking_does_not_create_a_warehouse(shop, command):
    assert "loaded" in shop.run(command)
    assert sorted(path.name for path in shop.folder.iterdir()) == ["landing", "lateetl.yaml"]


def test_looking_works_after_the_model_has_changed(shop):
    shop.run("load")
    shop.model(MODEL.replace("sold_at: date", "sold_at: date, till: text").replace("  sales:", "  orders:"))
    for command in ("status", "verify", "explain sales 1"):
        assert "The model has changed since the last load" in shop.run(command)
    assert "sales sale_id 1 is active" in shop.run("explain sales 1")
    assert "Nothing has been loaded into orders" in shop.run("explain orders 1")
    assert "Nothing was checked" in shop.run("verify orders")


def test_status_answers_during_a_load(shop):
    shop.run("load")
    with open_warehouse(shop.star):
        done = subprocess.run(
            [*LATEETL, "status", "--json"], cwd=shop.folder, capture_output=True, timeout=30
        )
    found = json.loads(done.stdout)
    assert str(os.getpid()) in found["busy_with"]
    assert found["facts"]["sales"]["received"] == 4


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("load sale", "Did you mean sales?"),
        ("verify sale", "Did you mean sales?"),
        ("replay sale", "Did you mean sales?"),
        ("load --now yesterday", "Write it like 2024-03-01T18:00"),
        ("status --model nowhere.yaml", "nowhere.yaml: No such file"),
        ("explain sales", "SALE_ID"),
        ("explain sales 1 2", "'2' is one value too many"),
        ("explain sales one", "sale_id is of type integer, and 'one' is not"),
        ("explain sales 1 --line 3", "--file and --line"),
    ],
)
def test_a_wrong_call_exits_2(shop, command, words):
    assert words in shop.run(command, exit_code=2)


@pytest.mark.parametrize(
    ("error", "exit_code", "words"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (PermissionError(13, "Permission denied", "landing"), 1, "landing: Permission denied"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_no_traceback(shop, monkeypatch, error, exit_code, words):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(loader, "load", fail)
    assert words in shop.run("load", exit_code=exit_code)


def test_a_closed_pipe_ends_quietly(shop):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*LATEETL, "status"], cwd=shop.folder, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_users_text_cannot_steer_the_terminal(shop):
    # A load keeps marks of direction only in text that has a use for them, such as Hebrew.
    odd = "[red]\x1b]0;title\x07\x9b2J\u202e\u05d0"
    shop.deliver(f"sales/0{odd}.csv", SALES + f'4,2024-03-04,"{odd}\rx"\n5,{odd},P1\n')
    for arguments in (
        ["load"],
        ["status"],
        ["explain", "sales", "4"],
        ["explain", "product", odd],
        ["load", odd],
    ):
        output = invoke(shop, *arguments).output
        assert r"[red]\x1b]0;title\x07\x9b2J\u202e" in output, arguments
        assert not {"\x07", "\x9b", "\u202e", "\r"} & set(output)
        assert "\x1b]" not in output


def test_a_terminal_that_cannot_show_a_character_gets_its_code(shop):
    shop.deliver("sales/2.csv", SALES + "4,2024-03-04,東京\n")
    shop.run("load")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*LATEETL, "status"], cwd=shop.folder, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u6771\u4eac" in done.stdout


def test_columns_line_up_under_wide_characters(capsys):
    print_table(["Key", "Rows"], [["東京", 1200], ["e\u0301", 5]])
    assert capsys.readouterr().out.splitlines() == ["Key    Rows", "東京  1,200", "e\u0301         5"]


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"duckdb", "sqlglot", "pydantic", "rich"}),
        ("status", {"pandas", "pyarrow", "dagster", "rich", "lateetl_assets.operations.loader"}),
    ],
)
def test_quick_commands_import_little(shop, command, unwanted):
    shop.run("load")
    call = [sys.executable, "-X", "importtime", *LATEETL[1:], command]
    done = subprocess.run(call, cwd=shop.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & unwanted


def test_the_manual_lists_every_command():
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in main.list_commands(None) if f"\n| `{name}" not in manual] == []
