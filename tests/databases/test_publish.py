"""`publish: {url, schema}`, against a real PostgreSQL."""

import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import dagster as dg
import pytest

from lateetl_assets import Project, build_definitions
from tests.databases.served import (
    JOINED,
    MODEL,
    assert_equal_to_warehouse,
    deliver_first_day,
    deliver_second_day,
    sale,
    written_by_last_publish,
)
from tests.scenarios import recipe

pytestmark = pytest.mark.system

WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture
def shop(project, postgresql):
    project.model(MODEL)
    deliver_first_day(project)
    project.run("load")
    return project


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_the_schema_follows_every_kind_of_change_and_is_sent_nothing_else(shop, postgresql, monkeypatch):
    assert_equal_to_warehouse(shop, postgresql)
    indexes = postgresql.run(
        "SELECT indexdef FROM pg_indexes WHERE tablename IN ('fact_sales', 'fact_visits')"
    )
    assert {(each.split()[1] == "UNIQUE", each.partition("btree ")[2]) for (each,) in indexes} == {
        (True, '("Sale")'),
        (True, "(datafeed_key, _line)"),
        *((False, f"({name}_key)") for name in ("buyer", "date", "paid_date", "tag_group")),
    }
    described = (
        "SELECT obj_description('star.fact_sales'::regclass), col_description('star.fact_sales'::regclass, 4)"
    )
    assert postgresql.run(described) == [("What was sold; it's 100% \\ true", "In euros")]

    deliver_second_day(shop)
    shop.run("load")
    assert_equal_to_warehouse(shop, postgresql)
    shop.deliver("sales/3.csv", sale(9, "C1"))
    shop.run("load")
    written = written_by_last_publish(postgresql)
    assert {name: rows for name, rows in written.items() if name not in ("dim_audit", "dim_datafeed")} == {
        "fact_sales": 1
    }
    shop.run("load")
    assert written_by_last_publish(postgresql) == written
    (shop.folder / "landing/sales/3.csv").rename(shop.folder / "landing/sales/moved.csv")
    shop.run("load")
    assert [*written_by_last_publish(postgresql)] == ["dim_datafeed"]

    with monkeypatch.context() as unpublished:
        unpublished.setenv("SHOP", "")
        for command in ("retract sales/2.csv", "retract visits/1.csv", "retract customers/2.csv"):
            shop.run(command)
    assert "Published star in postgresql://127.0.0.1:" in shop.run("publish")
    assert_equal_to_warehouse(shop, postgresql)
    assert "dim_date" not in written_by_last_publish(postgresql)


def test_a_restore_or_a_row_lost_by_hand_starts_afresh(shop, postgresql):
    shop.run("backup kept.duckdb")
    deliver_second_day(shop)
    shop.run("load")
    shop.run("restore kept.duckdb")
    shop.deliver("sales/2.csv", sale(7, "C2"))
    shop.run("load")
    assert_equal_to_warehouse(shop, postgresql)

    postgresql.run("TRUNCATE star.fact_sales; ALTER TABLE star.dim_customer RENAME TO kept")
    shop.deliver("customers/3.csv", "id,since,name,tier\nC9,2024-01-01,Di,tin\n")
    shop.deliver("sales/3.csv", sale(7, "C1"))
    assert "fact_sales lacked rows that were published" in shop.run("load")
    assert_equal_to_warehouse(shop, postgresql, ["kept"])


def test_a_change_of_model_keeps_grants_and_views(shop, postgresql):
    postgresql.run(
        "CREATE ROLE analyst; GRANT SELECT ON ALL TABLES IN SCHEMA star TO analyst",
        "ALTER DEFAULT PRIVILEGES IN SCHEMA star GRANT SELECT ON TABLES TO PUBLIC",
        "CREATE VIEW star.amounts WITH (security_barrier) AS SELECT amount FROM star.fact_sales_history",
        "REVOKE ALL ON star.amounts FROM PUBLIC; GRANT SELECT (amount) ON star.amounts TO analyst",
        'CREATE VIEW "My total" AS SELECT sum(amount) FROM star.fact_sales JOIN star.amounts USING (amount)',
        """ALTER VIEW "My total" OWNER TO analyst; COMMENT ON COLUMN "My total".sum IS 'Mine'""",
        "CREATE VIEW paid AS SELECT paid_on FROM star.fact_sales",
        "CREATE VIEW paid_ever AS SELECT paid_on FROM star.fact_sales_history",
        "ALTER TABLE star.fact_sales ADD mine text; CREATE TABLE star.fact_budget AS SELECT 1 AS amount",
    )
    of_users = ["amounts", "fact_budget"]
    kept = """
        SELECT
            relname, relowner, reloptions, col_description(oid, 1),
            has_table_privilege('public', oid, 'SELECT'), has_any_column_privilege('analyst', oid, 'SELECT')
        FROM pg_class
        WHERE relname IN ('fact_sales', 'fact_sales_history', 'dim_buyer', 'amounts', 'My total')
        ORDER BY relname
    """
    before = postgresql.run(kept)

    model = MODEL.replace("name: text", "name: text, city: text").replace("      paid_on: date\n", "")
    shop.model(model := model.replace("dates: {paid: paid_on}", "").partition("  visits:")[0])
    printed = shop.run("migrate --drop sales.paid_on --drop visits", 1)
    assert re.search("published: ERROR: cannot drop column paid_on .* view public.paid depends", printed)
    postgresql.run("DROP VIEW paid")
    assert re.search("paid_ever.* cannot follow the model.*paid_on", shop.run("load", 1))
    postgresql.run("DROP VIEW paid_ever")
    shop.run("load")
    assert_equal_to_warehouse(shop, postgresql, of_users)

    model = model.replace("decimal(8,2)", "decimal(12,3)").replace("grain: [Sale]", "grain: [Sale, id]")
    shop.model(model)
    shop.run("migrate --drop sales")
    assert_equal_to_warehouse(shop, postgresql, of_users)
    assert str(postgresql.run('SELECT * FROM "My total"')[0][0]) == "90.000"
    shop.model(model.replace("In euros", "In crowns"))
    shop.run("load")
    assert postgresql.run("SELECT count(*) FROM pg_description WHERE description = 'In crowns'") == [(2,)]
    assert written_by_last_publish(postgresql) == {}
    assert postgresql.run(kept) == before
    assert postgresql.run("SELECT count(mine) FROM star.fact_sales") == [(0,)]


def test_neither_a_users_table_nor_another_warehouses_copy_is_touched(shop, postgresql):
    before = postgresql.run(JOINED)
    shutil.copy(shop.folder / "warehouse.duckdb", shop.folder / "dev.duckdb")
    shop.model("warehouse: dev.duckdb" + MODEL)
    deliver_second_day(shop)
    assert "lateetl publish --replace" in shop.run("load", 1)
    assert postgresql.run(JOINED) == before
    postgresql.run("DROP TABLE star.fact_visits CASCADE; CREATE TABLE star.fact_visits AS SELECT 7 AS mine")
    assert "fact_visits that lateetl did not make" in shop.run("publish --replace", 1)
    assert postgresql.run("ALTER TABLE star.fact_visits RENAME TO mine; SELECT * FROM star.mine") == [(7,)]
    postgresql.run("DROP VIEW star.dim_buyer; CREATE VIEW star.dim_buyer AS SELECT * FROM star.mine")
    assert "dim_buyer that lateetl did not make" in shop.run("publish --replace", 1)
    postgresql.run("DROP VIEW star.dim_buyer")
    shop.run("publish --replace")
    assert_equal_to_warehouse(shop, postgresql, ["mine"])


def test_forget_reaches_the_schema_after_an_outage_or_while_it_is_held_back(shop, postgresql, server):
    name = postgresql.url.rpartition("/")[2]
    other = server.new_database()
    other.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    printed = shop.run("forget customer C1", 1)
    assert "still has forgotten values" in printed and server.password not in printed
    other.run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    shop.run("load")
    names = "SELECT name FROM star.dim_customer WHERE name IN ('Quintessa', 'Bo')"
    assert postgresql.run(names) == [("Bo",)]
    assert server.password.encode() not in (shop.folder / "warehouse.duckdb").read_bytes()

    shop.model(MODEL.replace("grain: [Sale]", "grain: [Sale]\n    checks: {rejects: {severity: error}}"))
    sampled = "SELECT attname FROM pg_stats WHERE schemaname = 'star' AND pg_stats::text LIKE '%Bo%'"
    assert postgresql.run(sampled)
    assert "had forgotten values, and was emptied" in shop.run("forget customer C2", 1)
    assert postgresql.run(names) == postgresql.run(sampled) == []
    shop.model(MODEL)
    shop.run("load")
    assert_equal_to_warehouse(shop, postgresql)
    shop.model(MODEL.replace("${SHOP:-}", ""))
    assert "the model no longer names star in postgresql://" in shop.run("forget tag a")


@pytest.mark.parametrize("victim", ["publisher", "server"])
def test_a_kill_in_the_middle_leaves_the_last_whole_load(victim, shop, postgresql, server, monkeypatch):
    before = postgresql.run(JOINED)
    with monkeypatch.context() as unpublished:
        unpublished.setenv("SHOP", "")
        deliver_second_day(shop)
        shop.run("load")
    with closing(postgresql.connect()) as obstacle:
        # It stops the publisher when the dimension and the sales are written, and the visits are not.
        obstacle.cursor().execute("BEGIN; LOCK star.fact_visits IN SHARE MODE")
        command = [sys.executable, "-c", "from lateetl_assets.cli import main; main()", "publish"]
        with subprocess.Popen(command, cwd=shop.folder, stderr=subprocess.PIPE, text=True) as publisher:
            [(pid,)] = until(lambda: postgresql.run(WAITING))
            is_writing = f"pid = {pid} AND mode = 'RowExclusiveLock'"
            writing = f"SELECT relation::regclass::text FROM pg_locks WHERE {is_writing}"
            assert {("star.dim_customer",), ("star.fact_sales",)} <= set(postgresql.run(writing))
            assert postgresql.run("SET lock_timeout = 1", JOINED) == before
            if victim == "publisher":
                publisher.kill()
            else:
                server.run("pg_ctl", "restart", "-D", "data", "-l", "log", "-m", "immediate")
                assert "could not be published" in publisher.stderr.read()
        assert publisher.returncode
    assert postgresql.run(JOINED) == before
    shop.run("load")
    assert postgresql.run(JOINED) != before
    assert_equal_to_warehouse(shop, postgresql)


def test_an_open_reader_keeps_its_load_and_a_new_column_waits_without_a_queue_behind_it(shop, postgresql):
    with closing(postgresql.connect()) as connection, ThreadPoolExecutor() as pool:
        reader = connection.cursor()
        reader.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {JOINED}")
        before = reader.fetchall()
        deliver_second_day(shop)
        shop.run("load")
        shop.run("publish --replace")
        reader.execute(JOINED)
        assert reader.fetchall() == before != (after := postgresql.run(JOINED))

        shop.model(MODEL.replace("name: text", "name: text, city: text"))
        load = pool.submit(Project.from_file(shop.folder).load)
        until(lambda: postgresql.run(WAITING))
        assert postgresql.run("SET lock_timeout = '20s'", JOINED) == after
        reader.execute("COMMIT")
        assert load.result().ok
    assert_equal_to_warehouse(shop, postgresql)


def test_the_schema_is_an_asset_that_each_load_materializes(shop, postgresql, server):
    definitions, key = build_definitions(shop.folder), dg.AssetKey("published_star")
    asset = definitions.resolve_asset_graph().get(key)
    assert dg.AssetKey("fact_sales") in asset.parent_keys and server.password not in asset.description
    deliver_second_day(shop)
    result = definitions.resolve_job_def("lateetl_load").execute_in_process()
    assert key in [each.asset_key for each in result.get_asset_materialization_events()]
    postgresql.run("DROP SCHEMA star CASCADE")
    definitions.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=[key])
    assert_equal_to_warehouse(shop, postgresql)


def test_the_recipe_for_a_bi_tool(project, postgresql, monkeypatch):
    setting, grants, query = re.findall(r"```\w+\n(.*?)```", recipe("Serving a BI tool").text, re.S)
    monkeypatch.setenv("BI", postgresql.url)
    project.run("init")
    project.model((project.folder / "lateetl.yaml").read_text() + setting)
    postgresql.run("CREATE ROLE bi_tool", grants)
    project.deliver("customers/1.csv", "customer_id,changed_at,name,tier\nC1,2024-01-01,Ada,gold\n")
    project.deliver("sales/1.csv", "sale_id,sold_at,amount,customer_id\n1,2024-03-04,5,C1\n")
    project.run("load")
    assert postgresql.run("SET ROLE bi_tool", query) == [("gold", 5)]
