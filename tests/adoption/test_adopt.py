from datetime import date

import duckdb
import pytest

MODEL = """
    dimensions:
      customer:
        source: customers
        key: [id]
        effective_at: changed_at
        columns: {id: text, changed_at: timestamp, name: {type: text, from: full_name},
                  tier: {type: text, scd: 2}}
    facts:
      sales:
        source: sales
        grain: [sale]
        event_at: sold_at
        columns: {sale: integer, sold_at: date}
        references: {customer: {key: [id], when_missing: infer}}
"""
HEADER = "customer_key,id,name,tier,valid_from,valid_to\n"
HISTORY = """\
-1,,Unknown,Unknown,1900-01-01,9999-12-31
70,A,Ann,bronze,2020-01-01,2022-01-01
12,A,Anne,gold,2022-01-01,9999-12-31
35,B,Bo,silver,2021-01-01,
"""


@pytest.fixture(autouse=True)
def model(project):
    project.model(MODEL)


def adopt(project, rows, options="", exit_code=0):
    project.write("old.csv", HEADER + rows)
    return project.run(f"adopt customer old.csv {options}", exit_code)


def versions(project):
    return project.rows("""
        SELECT customer_key, id, tier, strftime(valid_from, '%Y-%m-%d'), is_deleted
        FROM dim_customer WHERE customer_key > 0 ORDER BY id, valid_from
    """)


def test_versions_keep_their_keys_through_later_and_back_dated_changes(project):
    assert "Keys kept: 3. New keys: 0." in adopt(project, HISTORY)
    project.deliver("sales/1.csv", "sale,sold_at,id\n1,2020-06-01,A\n2,2021-06-01,A\n3,2023-01-01,A\n")
    project.run("load")
    assert project.rows("SELECT customer_key FROM fact_sales ORDER BY sale") == [(70,), (70,), (12,)]

    project.deliver(
        "customers/1.csv", "id,changed_at,full_name,tier\nA,2021-01-01,Ann,silver\nA,2022-01-01,Anne,gold\n"
    )
    project.run("load")
    assert versions(project) == [
        (70, "A", "bronze", "1900-01-01", False),
        (71, "A", "silver", "2021-01-01", False),
        (12, "A", "gold", "2022-01-01", False),
        (35, "B", "silver", "1900-01-01", False),
    ]
    assert project.rows("SELECT customer_key FROM fact_sales ORDER BY sale") == [(70,), (71,), (12,)]
    project.run("verify")


def test_an_end_with_no_successor_is_a_deletion_and_an_inclusive_end_is_not(project):
    adopt(
        project,
        "1,A,Ann,bronze,2020-01-01,2020-12-31\n"
        "2,A,Ann,silver,2021-01-01,2021-05-31 23:59:59\n"
        "3,A,Ann,gold,2021-06-01,2021-07-01 10:00:00\n"
        "4,A,Ann,gold,2021-07-02 09:00:00,2099-12-31\n"
        "5,B,Bo,gold,2020-01-01,2020-03-01\n",
    )
    assert versions(project) == [
        (1, "A", "bronze", "1900-01-01", False),
        (2, "A", "silver", "2021-01-01", False),
        (3, "A", "gold", "2021-06-01", False),
        (6, "A", "gold", "2021-07-01", True),
        (4, "A", "gold", "2021-07-02", False),
        (5, "B", "gold", "1900-01-01", False),
        (7, "B", "gold", "2020-03-01", True),
    ]
    project.deliver("customers/1.csv", "id,changed_at,full_name,tier\nC,2021-01-01,Cy,gold\n")
    project.run("load")
    assert versions(project)[-1][0] == 8
    project.run("verify")


@pytest.mark.parametrize("database", ["dbt.duckdb", "warehouse.duckdb"])
def test_a_dbt_snapshot_is_recognised_by_its_columns(project, database):
    with duckdb.connect(project.folder / database) as connection:
        connection.execute("""
            CREATE SCHEMA snapshots;
            CREATE TABLE snapshots.customers AS FROM (VALUES
                ('9f1c', 'A', 'Ann', 'bronze', TIMESTAMP '2020-01-01', TIMESTAMP '2021-01-01', 'False'),
                ('03be', 'A', 'Ann', 'bronze', '2021-01-01', '2022-01-01', 'True'),
                ('1234', 'A', 'Ann', 'gold', '2022-01-01', NULL, 'False')
            ) t(dbt_scd_id, id, full_name, tier, dbt_valid_from, dbt_valid_to, dbt_is_deleted)
        """)
    file = database if database == "dbt.duckdb" else ""
    assert "Keys kept: 0. New keys: 3." in project.run(f"adopt customer {file} --table snapshots.customers")
    assert [row[2:] for row in versions(project)] == [
        ("bronze", "1900-01-01", False),
        ("bronze", "2021-01-01", True),
        ("gold", "2022-01-01", False),
    ]
    assert project.rows("SELECT DISTINCT name FROM dim_customer WHERE id = 'A'") == [("Ann",)]
    assert project.rows("SELECT bool_or(is_adjusted) FROM dim_audit") == [(False,)]


def test_other_column_names_and_a_time_zone_can_be_given(project):
    project.write(
        "old.csv", "sk,id,name,tier,start,end\n5,A,Ann,a,2020-01-01,2021-01-01\n-8123,A,Ann,b,2021-01-01,\n"
    )
    project.run("adopt customer old.csv --key sk --valid-from start --valid-to end --timezone Asia/Tokyo")
    assert versions(project) == [(5, "A", "a", "1900-01-01", False), (6, "A", "b", "2020-12-31", False)]


def test_a_snapshot_dimension_goes_on_from_its_adopted_history(project):
    project.model(
        MODEL.replace("effective_at: changed_at", "snapshot: true").replace("changed_at: timestamp, ", "")
    )
    adopt(project, HISTORY)
    project.deliver("customers/2024-01-01.csv", "id,full_name,tier\nA,Anne,gold\n")
    project.run("load")
    assert versions(project)[1:] == [
        (12, "A", "gold", "2022-01-01", False),
        (35, "B", "silver", "1900-01-01", False),
        (71, "B", "silver", "2024-01-01", True),
    ]
    project.run("verify")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("36,B,Bob,silver,2022-01-01,", "allow it with --merge. See line 6 (B)"),
        ("36,B,Bo,gold,2021-01-01,2021-01-01", "allow it with --merge. See line 6 (B)"),
        ("35,C,Cy,gold,2022-01-01,", "two versions have one key"),
        ("36,C,Cy,gold,2022-01-01,2021-01-01", "ends before it starts. See line 6 (C)"),
        ("36,,Cy,gold,2022-01-01,", "no natural key. See line 6"),
        ("36,C,Cy,gold,soon,", "line 6: valid_from: 'soon'"),
    ],
)
def test_history_is_adopted_whole_or_not_at_all(project, row, cause):
    assert cause in " ".join(adopt(project, f"{HISTORY}{row}\n", exit_code=1).split())
    assert versions(project) == []
    assert project.rows("SELECT count(*) FROM dim_datafeed WHERE datafeed_key > 0") == [(0,)]


def test_versions_are_merged_on_request(project):
    output = adopt(project, f"{HISTORY}99,B,Bob,silver,2022-01-01,\n", "--merge")
    assert "whose keys are gone: 1." in output
    project.deliver("customers/1.csv", "id,changed_at,full_name,tier\nC,2021-01-01,Cy,gold\n")
    project.run("load")
    assert [row[0] for row in versions(project)] == [70, 12, 35, 100]


def test_a_dimension_that_has_rows_is_left_alone(project):
    adopt(project, HISTORY)
    assert "has rows already" in adopt(project, HISTORY, exit_code=2)


@pytest.mark.parametrize("dating", ["effective_at: changed_at", ""])
def test_adopted_times_outlast_a_change_of_model(project, dating):
    model = MODEL.replace("changed_at: timestamp", "changed_at: {type: date, optional: true}")
    project.model(model.replace("effective_at: changed_at", dating))
    project.write(
        "old.csv", f"{HEADER}7,A,Ann,a,2020-01-01,2021-01-01 10:00\n3,A,Ann,b,2021-01-01 10:00,2022-01-01\n"
    )
    project.run("adopt customer old.csv")
    history = "SELECT customer_key, valid_from, is_deleted FROM dim_customer ORDER BY customer_key"
    before = project.rows(history)
    project.model(model.replace("from: full_name", "from: full_name, scd: 2"))
    project.run("load")
    assert project.rows(history) == before
    assert project.rows("SELECT bool_or(has_defaulted_date) FROM dim_audit") == [(False,)]


def test_a_date_of_effect_is_the_local_day(project):
    project.model(MODEL.replace("changed_at: timestamp", "changed_at: date") + "    timezone: Asia/Tokyo\n")
    adopt(project, "1,A,Ann,a,2020-01-01,\n")
    assert project.rows("SELECT changed_at FROM dim_customer WHERE id = 'A'") == [(date(2020, 1, 1),)]
