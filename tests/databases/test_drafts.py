"""From a url to a loaded star."""

import re
import subprocess
import sys
from decimal import Decimal

import pytest
import yaml

from tests.scenarios import recipe

SCHEMA = """
CREATE TABLE countries (code varchar(2) PRIMARY KEY, label text);
CREATE TABLE staff (
    staff_id integer PRIMARY KEY, name text, manager_id integer REFERENCES staff, password text,
    "Valid From" date, hired_on date NOT NULL, country_code varchar(2) REFERENCES countries
);
CREATE TABLE products (brand text, sku integer, title text, PRIMARY KEY (sku, brand));
CREATE TABLE "Orders" (
    id bigint PRIMARY KEY, updated_at timestamp NOT NULL, shipped_on date, placed_at timestamp NOT NULL,
    staff_id integer REFERENCES staff, packer_id integer REFERENCES staff (staff_id), is_paid boolean
);
CREATE TABLE order_lines (
    order_id bigint REFERENCES "Orders", line smallint, brand text, sku integer, amount numeric(8,3),
    staff_id integer REFERENCES staff,
    PRIMARY KEY (order_id, line), FOREIGN KEY (brand, sku) REFERENCES products (brand, sku)
);
CREATE TABLE skills (
    staff_id integer REFERENCES staff, code varchar(2) REFERENCES countries, PRIMARY KEY (staff_id, code)
);
CREATE TABLE visits (seen_at timestamp NOT NULL, share numeric);
INSERT INTO countries VALUES ('NO', 'Norway');
INSERT INTO staff VALUES (1, 'Ann', NULL, 'hunter2', NULL, '2020-01-01', 'NO'),
    (2, 'Bo', 1, '', NULL, '2020-01-01', NULL), (3, 'Cy', NULL, '', NULL, '2020-01-01', NULL);
INSERT INTO products VALUES ('Acme', 7, 'Anvil');
INSERT INTO "Orders" VALUES (1, '2024-01-02 10:00:00', NULL, '2024-01-01 10:00:00', 1, 2, true);
INSERT INTO order_lines VALUES (1, 1, 'Acme', 7, 1.125, 2);
INSERT INTO skills VALUES (1, 'NO');
INSERT INTO visits VALUES ('2024-01-01 10:00:00', 0.5), ('2024-01-01 10:00:00', 0.5)
"""
IN_DAGSTER = """
import dagster as dg
from definitions import defs
assert defs.resolve_job_def("lateetl_load").execute_in_process().success
"""


def test_the_draft_follows_the_keys_and_loads_as_it_is(project, database):
    database.run(SCHEMA)
    project.run(f"init --from '{database.url}'")
    model = yaml.safe_load((project.folder / "lateetl.yaml").read_text())
    assert {*model["dimensions"]} == {"country", "staff", "product"}
    assert {*model["facts"]} == {"orders", "order_lines", "skills", "visits"}
    assert model["sources"]["orders"]["cursor"] == "updated_at"
    assert model["facts"]["orders"]["event_at"] == "placed_at"
    assert "password" not in model["dimensions"]["staff"]["columns"]

    project.run("load")
    project.run("verify")
    assert project.rows("""
        SELECT title, seller.name, label, packer.name, amount FROM fact_order_lines AS line
        JOIN dim_product USING (product_key) JOIN dim_staff AS seller USING (staff_key)
        JOIN dim_country AS country ON country.country_key = seller.country_key
        JOIN dim_staff AS packer ON packer.staff_key = line.packer_key
    """) == [("Anvil", "Ann", "Norway", "Bo", Decimal("1.125"))]
    [bridge] = project.star.dimensions["staff"].hierarchies
    assert project.rows(f"SELECT name FROM {bridge} JOIN dim_staff USING (staff_key) WHERE depth = 1") == [
        ("Bo",)
    ]
    assert project.rows("SELECT count(*), sum(share) FROM fact_visits") == [(2, 1)]
    assert project.rows("SELECT count(*) FROM fact_skills") == [(1,)]

    database.run("DELETE FROM staff WHERE staff_id = 3")
    assert "Under sources.staff, set `when_gone: keep`" in project.run("load", 1)
    assert project.rows("SELECT is_deleted FROM dim_staff WHERE staff_id = 3") == [(False,)]


@pytest.mark.system
def test_its_dagster_definitions_load_with_no_glue(project, postgresql):
    postgresql.run(SCHEMA)
    project.run(f"init --from {postgresql.url}")
    subprocess.run([sys.executable, "-c", IN_DAGSTER], cwd=project.folder, check=True, capture_output=True)
    assert project.rows("SELECT amount FROM fact_order_lines") == [(Decimal("1.125"),)]


@pytest.mark.system
def test_the_recipe(project, postgresql):
    page = recipe("From PostgreSQL")
    postgresql.run(re.search(r"```sql\n(.*?)```", page.text, re.S)[1])
    page.play(project)


@pytest.mark.system
def test_the_password_is_not_written_down(project, postgresql, server, monkeypatch):
    postgresql.run(
        "CREATE DOMAIN year AS integer",
        "CREATE TABLE payments (id integer, paid_on date NOT NULL, due year) PARTITION BY RANGE (paid_on)",
        "CREATE TABLE payments_all PARTITION OF payments DEFAULT",
    )
    monkeypatch.delenv("SHOP")
    output = project.run(f"init --from {postgresql.url}x", exit_code=2)
    output += project.run(f"init --from {postgresql.url}")
    assert "Set LATEETL_SOURCE_URL" in " ".join(output.split())
    written = [each.read_text() for each in project.folder.rglob("*") if each.is_file()]
    assert server.password not in "".join([output, *written])

    project.write(".env", f"LATEETL_SOURCE_URL={postgresql.url}")
    assert [*project.star.facts] == ["payments"]
    assert str(project.star.model.facts["payments"].columns["due"].type) == "integer"
    project.run("load")
