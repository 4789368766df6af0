"""Changes, earlier states and differences, on a shop whose second day has every kind of work in it."""

import json
import shutil
from collections import Counter
from datetime import datetime, timedelta, timezone

import duckdb
import pytest

import lateetl_assets
from lateetl_assets.errors import UsageError
from tests.behaviour import test_hierarchies as staff
from tests.project import Project
from tests.quality.page import Page
from tests.safety.shop import DAYS, FIRST_DAY, MODEL, SECOND_DAY, deliver
from tests.safety.test_formats import thawed
from tests.trail import Trail

QUERIES = {
    "snowflake": """
        SELECT order_id, line, amount, freight, tier, band, manager, title, year FROM fact_lines AS line
        JOIN dim_customer AS customer USING (customer_key) JOIN dim_region USING (region_key)
        JOIN dim_customer_profile AS profile ON profile.customer_profile_key = line.customer_profile_key
        JOIN dim_product USING (product_key) JOIN dim_date USING (date_key)
    """,
    "group": """
        SELECT order_id, title, weight FROM fact_orders
        JOIN bridge_product ON product_group_key = gift_group_key JOIN dim_product USING (product_key)
    """,
    "history": "SELECT order_id, data_state FROM main.FACT_ORDERS_history",
    "own names": """
        WITH dim_customer AS (SELECT * FROM dim_customer WHERE is_current), Fact_Lines AS (FROM dim_customer)
        SELECT fact_lines.name, (SELECT count(*) FROM dim_audit) AS audited FROM fact_lines
    """,
}
RETRACTED, CHANGED, LATER = (datetime(2024, 4, day) for day in (5, 7, 9))


def rows_of(project, query, **keys):
    found = lateetl_assets.Project(star=project.star).query(query, **keys)
    return Counter(map(repr, found.to_dict("records")))


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """The shop, its trail, and what each query gave after each step."""
    shop, answers = Project(tmp_path_factory.mktemp("shop")), {}
    trail = Trail(shop)

    def step(command, now):
        shop.run(f"{command} --now {now:%F}")
        trail.follow()
        answers[now] = {name: rows_of(shop, query) for name, query in QUERIES.items()}

    shop.model(MODEL)
    for files, now in zip((FIRST_DAY, SECOND_DAY), DAYS, strict=True):
        deliver(shop, files)
        step("load", now)
    step("retract customers/2.csv products/2.csv orders/1.csv", RETRACTED)
    shop.model(MODEL.replace("      name: text\n", "      name: text\n      city: {type: text, scd: 4}\n"))
    step("migrate --drop lines", CHANGED)
    return shop, trail, answers


@pytest.fixture
def shop(story, project):
    shutil.copytree(story[0].folder, project.folder, dirs_exist_ok=True)
    return project


def test_every_earlier_state_is_what_was_seen_then(story):
    shop, trail, answers = story
    trail.look_back()
    for time, seen in answers.items():
        assert {name: rows_of(shop, query, as_of=time) for name, query in QUERIES.items()} == seen
    in_paris = DAYS[1].replace(hour=1, tzinfo=timezone(timedelta(hours=2)))
    assert rows_of(shop, QUERIES["history"], as_of=in_paris) == answers[DAYS[0]]["history"]
    assert not rows_of(shop, "FROM fact_lines", as_of=datetime(2020, 1, 1))


def test_the_second_days_causes(story):
    query = """
        SELECT DISTINCT change_cause FROM changes_{} JOIN dim_audit ON dim_audit.audit_key = change_key
        WHERE started_at = '2024-04-03'
    """
    causes = {
        name: {cause for (cause,) in story[0].rows(query.format(name))}
        for name in ("lines", "orders", "customer", "product")
    }
    assert causes == {
        "lines": {"released", "corrected", "re-allocated"},
        "orders": {"new", "corrected", "re-keyed"},
        "customer": {"new", "inferred", "filled in", "overwritten", "removed"},
        "product": {"new", "inferred", "filled in"},
    }


@pytest.mark.parametrize(
    ("by", "label"),
    [
        (None, "strftime(date, '%Y-%m')"),
        ("customer.name", "name"),
        pytest.param("customer.tier", "tier", marks=pytest.mark.system),
        ("customer.band", "band"),
        pytest.param("product.title", "title", marks=pytest.mark.system),
        pytest.param("date.month", "month", marks=pytest.mark.system),
        pytest.param("amount", "amount", marks=pytest.mark.system),
    ],
)
def test_a_difference_leads_from_one_state_to_the_other(story, by, label):
    project = lateetl_assets.Project(star=story[0].star)
    query = f"""
        SELECT {label} AS label, count(*) AS n, sum(amount) AS amount, coalesce(sum(freight), 0) AS freight
        FROM fact_lines AS line JOIN dim_customer USING (customer_key) JOIN dim_product USING (product_key)
        JOIN dim_customer_profile AS profile ON profile.customer_profile_key = line.customer_profile_key
        JOIN dim_date USING (date_key) GROUP BY ALL
    """

    def totals(time):
        found = project.query(query, as_of=time).astype(object)
        return {label: [*rest] for label, *rest in found.where(found.notna(), None).values}

    for since, until in ((DAYS[0], DAYS[1]), (DAYS[0], LATER)):
        before, after, groups = (
            totals(since),
            totals(until),
            project.diff("lines", since, until, by=by).groups,
        )
        assert groups
        for group in groups:
            for found, wanted in ((group.before, before), (group.after, after)):
                assert [found.rows, *found.measures.values()] == wanted.pop(group.value, [0, 0, 0])
        assert before == after


def test_a_difference_as_json(story):
    found = json.loads(
        story[0].run("diff lines --since 2024-04-01 --until 2024-04-03 --by customer.tier --json")
    )
    [gold] = [each for each in found["groups"] if each["value"] == "gold"]
    assert gold["before"] == {"rows": 2, "measures": {"amount": 30, "freight": 3.0}}
    assert [(each["cause"], each["direction"], each["other"]) for each in gold["movements"][:1]] == [
        ("corrected", "to", "bronze")
    ]
    assert "Nothing moved" in story[0].run("diff lines --since 2024-05-01")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("customer --since 2024-04-01", "'customer' is not a fact"),
        ("lines --since 2024-04-01 --by customer.teir", "Did you mean customer.tier?"),
        ("lines --since 2024-04-02 --until 2024-04-01", "before it starts"),
        ("lines --since March", "'March' is not a time"),
    ],
)
def test_a_wrong_difference_is_explained(story, call, message):
    assert message in story[0].run(f"diff {call}", 2)


@pytest.mark.parametrize("table", ["queue_lines", "lateetl_rows_lines", "staging.fact_lines", "budget"])
def test_a_table_with_no_past_is_not_read_as_it_is_now(story, table):
    with pytest.raises(UsageError, match=f"{table} has no earlier states"):
        rows_of(story[0], f"FROM fact_lines, {table}", as_of=DAYS[0])


@pytest.mark.system
def test_the_report_has_what_was_restated_after_the_first_load(story):
    found = Page(story[0], "2024-04-09").rows("fact_orders", "restatements")
    assert ["2024-01", "2024-04-03 00:00", "1 corrected", "0", "3.00"] in found
    assert ["2024-02", "2024-04-05 00:00", "2 retracted", "-1", "-1.00"] in found
    # March had no order until the second day.
    assert not [
        each for each in found if each[1] < "2024-04-03" or each[:2] == ["2024-03", "2024-04-03 00:00"]
    ]


@pytest.mark.system
def test_a_forgotten_member_is_in_no_earlier_state_and_its_facts_still_count(shop):
    query = """
        SELECT amount, name, tier, band, region_id FROM fact_lines AS line
        JOIN dim_customer USING (customer_key)
        JOIN dim_customer_profile AS profile ON profile.customer_profile_key = line.customer_profile_key
        WHERE customer_id = 'C1'
    """
    project = lateetl_assets.Project(star=shop.star)
    assert set(project.query(query, as_of=DAYS[0]).band) == {"young"}
    shop.run("forget customer C1")
    found = project.query(query, as_of=DAYS[0])
    assert (found.amount.sum(), set(found.band)) == (30, {"Unknown"})
    assert found[["name", "tier", "region_id"]].isna().all(axis=None)
    assert shop.rows("SELECT DISTINCT region_key FROM changes_customer WHERE customer_id = 'C1'") == [(-1,)]


@pytest.mark.system
def test_an_earlier_state_is_published_and_goes_when_a_member_is_forgotten(shop, story):
    shop.model(MODEL + "publish: present.duckdb\n")
    assert "both its time" in shop.run("publish --as-of 2024-04-01", 2)
    assert "Choose another path" in shop.run("publish --as-of 2024-04-01 --to ./present.duckdb", 2)
    assert "did not publish" in shop.run("publish --as-of 2024-04-01 --to lateetl.yaml", 1)
    for day, path in (("03", "april.duckdb"), ("01", "april.duckdb"), ("01", "april")):
        shop.run(f"publish --as-of 2024-04-{day} --to {path}")
    with duckdb.connect(shop.folder / "april.duckdb", read_only=True) as copy:
        totals = "SELECT sum(amount) FROM {}"
        files = f"'{shop.folder}/april/fact_lines.parquet/*.parquet'"
        assert [copy.execute(totals.format(each)).fetchall() for each in ("fact_lines", files)] == [
            [(30,)]
        ] * 2
        assert copy.execute(QUERIES["group"] + " ORDER BY ALL").fetchall() == [
            (1, "Ink", 0.5),
            (1, "Pen", 0.5),
            (2, "Unknown", 1),
            (3, None, 1),
        ]
    assert shop.rows("SELECT sum(amount) FROM fact_lines") == story[0].rows(
        "SELECT sum(amount) FROM fact_lines"
    )
    shop.model((story[0].folder / "lateetl.yaml").read_text())
    shop.run("forget customer C1")
    assert not [*shop.folder.glob("april*")]


@pytest.mark.system
def test_an_earlier_hierarchy(project):
    project.model(staff.MODEL)
    query, seen = f"FROM {staff.BRIDGE} JOIN dim_manager ON manager_key = ancestor_key", {}
    for day, managers in enumerate(("1,\n2,1\n3,2\n", "3,1\n4,3\n", "3,2\n"), 1):
        project.deliver(f"staff/{day}.csv", "id,manager_id\n" + managers)
        project.run(f"load --now 2024-01-0{day}")
        seen[datetime(2024, 1, day)] = rows_of(project, query)
    assert {time: rows_of(project, query, as_of=time) for time in seen} == seen
    assert not rows_of(project, f"FROM {staff.BRIDGE}", as_of=datetime(2023, 1, 1))

    project.run("forget employee 3")
    above = f"""
        SELECT own.id, above.id AS above FROM {staff.BRIDGE} AS path
        JOIN dim_employee AS own USING (employee_key)
        JOIN dim_employee AS above ON above.employee_key = ancestor_key WHERE depth > 0
    """
    found = lateetl_assets.Project(star=project.star).query(above, as_of=datetime(2024, 1, 2))
    assert sorted(found.values.tolist()) == [[2, 1], [4, 3]]


@pytest.mark.system
def test_an_upgraded_warehouse_starts_with_its_balance(project):
    thawed("1", project)
    assert "until the warehouse is upgraded" in project.run("diff lines --since 2024-04-02", 2)
    project.model(MODEL)
    trail = Trail(project)
    for files, now in (({}, datetime(2024, 4, 2)), (SECOND_DAY, DAYS[1])):
        deliver(project, files)
        project.run(f"load --now {now:%F}")
        trail.follow()
    trail.look_back()
    first = "SELECT DISTINCT change_cause FROM changes_lines QUALIFY change_key = min(change_key) OVER ()"
    assert project.rows(first) == [("opening balance",)]
    assert "upgrade, at 2024-04-02" in project.run("diff lines --since 2024-04-01T12:00", 2)
    assert "released" in project.run("diff lines --since 2024-04-02")
