import json
import subprocess
import sys

import pytest

from lateetl_assets.intake.expectations import chunks, screening
from tests.quality.measure import measure

MODEL = """
facts:
  sales:
    source: sales
    append_only: true
    event_at: sold
    columns: {id: integer, sold: timestamp, amount: {type: "decimal(9,2)", from: Amount EUR}, code: text}
    expectations:
"""
BETWEEN = "type: expect_column_values_to_be_between, kwargs: {column: amount, min_value: 0, max_value: 19.99"
FLAGGED = "SELECT id FROM fact_sales JOIN dim_audit USING (audit_key) WHERE failed_expectation ORDER BY id"


def expect(project, *expectations, model=MODEL):
    project.model(model + "".join(f"      - {{{each}}}\n" for each in expectations))


def deliver(project, name, amounts, first_id=1, codes=None):
    lines = [
        f"{first_id + n},2024-03-01 12:00,{amount},{codes[n] if codes else 'A'}"
        for n, amount in enumerate(amounts)
    ]
    project.deliver(f"sales/{name}.csv", "\n".join(["id,sold,Amount EUR,code", *lines]))


def ids(project, query="SELECT id FROM fact_sales ORDER BY id"):
    return [number for (number,) in project.rows(query)]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 3)


def test_rows_are_flagged_and_the_check_says_where(project, small_chunks):
    expect(project, BETWEEN + "}")
    deliver(project, "a", [19.99, 20, "", 1, -1])
    deliver(project, "b", [1, 2], first_id=6)
    assert "sales/a.csv: expect_column_values_to_be_between on amount fails on 2 of 5" in project.run("load")
    assert ids(project, FLAGGED) == [2, 5]
    found = measure(project, "sales", "expect_amount_values_to_be_between")
    assert not found.passed
    assert (found.figures["failed"], found.figures["validations"]) == (1, 2)
    assert [(row["path"], row["first_lines"]) for row in found.worst] == [("sales/a.csv", "3, 6")]

    deliver(project, "c", [1], first_id=8)
    project.run("load")
    assert measure(project, "sales", "expect_amount_values_to_be_between").passed


def test_a_rejected_row_keeps_its_raw_values_and_is_judged_again_on_replay(project):
    expect(project, BETWEEN + "}, when_failed: reject")
    deliver(project, "a", [1, "025.50", 99, "lots"])
    project.run("load")
    [(reason, raw)] = project.rows("SELECT reason, raw FROM rejects_sales WHERE line = 3")
    assert "expect_column_values_to_be_between(column=amount, max_value=19.99, min_value=0)" in reason
    assert json.loads(raw)["Amount EUR"] == "025.50"
    assert ids(project) == [1]

    expect(project, BETWEEN.replace("19.99", "50") + "}, when_failed: refuse")
    project.run("replay")
    assert (ids(project), ids(project, "SELECT line FROM rejects_sales ORDER BY line")) == ([1, 2], [4, 5])
    project.run("verify")


def test_mostly_is_a_share_of_each_delivery_and_not_of_a_chunk(project, small_chunks):
    expect(project, BETWEEN + ", mostly: 0.75}, when_failed: refuse, name: plausible")
    deliver(project, "a", [99, 1, 1, 1])
    deliver(project, "b", [99, 1, "", ""], first_id=5)
    assert "sales/b.csv was refused" in project.run("load", exit_code=1)
    assert (ids(project), ids(project, FLAGGED)) == ([1, 2, 3, 4], [1])
    project.run("load", exit_code=1)
    assert not measure(project, "sales", "expect_plausible").passed

    (project.folder / "landing/sales/b.csv").unlink()
    project.run("load")
    assert measure(project, "sales", "expect_plausible").passed


def test_uniqueness_spans_chunks_but_not_deliveries(project, small_chunks):
    expect(project, "type: expect_column_values_to_be_unique, kwargs: {column: code}, when_failed: reject")
    deliver(project, "a", [1] * 8, codes="ABCDEFGA")
    deliver(project, "b", [1], first_id=9, codes="B")
    project.run("load")
    assert ids(project) == [2, 3, 4, 5, 6, 7, 9]
    project.run("replay")
    assert ids(project) == [2, 3, 4, 5, 6, 7, 9]


def test_long_numbers_beside_a_gap_are_told_apart(project):
    expect(project, "type: expect_column_values_to_be_unique, kwargs: {column: id}")
    lines = [f"{number},2024-03-01,1,A" for number in (2**60, 2**60 + 1, "", 5, 5)]
    project.deliver("sales/a.csv", "\n".join(["id,sold,Amount EUR,code", *lines]))
    project.run("load")
    assert ids(project, FLAGGED) == [5, 5]


def test_an_aggregate_is_of_the_whole_delivery(project, small_chunks):
    expect(project, "type: expect_column_mean_to_be_between, kwargs: {column: amount, max_value: 10}")
    deliver(project, "a", [1, 1, 1, 1, 1, 1, 40])
    deliver(project, "b", [1, 40], first_id=8)
    project.run("load")
    assert ids(project, FLAGGED) == [8, 9]
    assert measure(project, "sales", "expect_amount_mean_to_be_between").worst[0]["observed"] == 20.5


def test_an_empty_delivery_has_too_few_rows(project):
    expect(project, "type: expect_table_row_count_to_be_between, kwargs: {min_value: 2}, when_failed: refuse")
    deliver(project, "a", [])
    deliver(project, "b", [1, 1])
    assert "sales/a.csv was refused" in project.run("load", exit_code=1)
    assert ids(project) == [1, 2]


def test_a_delivery_too_large_to_judge_whole_is_refused(project, monkeypatch):
    monkeypatch.setattr(screening, "MAX_WHOLE_ROWS", 2)
    expect(project, "type: expect_column_mean_to_be_between, kwargs: {column: amount, max_value: 10}")
    deliver(project, "a", [1, 1, 1])
    assert "takes up to 2 rows, and it has 3" in project.run("load", exit_code=1)


def test_an_error_is_a_failure(project):
    expect(project, "type: expect_column_mean_to_be_between, kwargs: {column: code, max_value: 10}")
    deliver(project, "a", [1])
    assert "could not be evaluated" in project.run("load")
    assert ids(project, FLAGGED) == [1]
    found = measure(project, "sales", "expect_code_mean_to_be_between")
    assert (found.passed, found.figures["errors"]) == (False, 1)


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        ("type: expect_miracles", "no such type"),
        ("type: expect_column_values_to_be_unique, kwargs: {column: amont}", "Did you mean amount?"),
        (BETWEEN + ", maximum: 5}", "maximum"),
        (BETWEEN.replace("19.99", "many") + "}", "'many' does not fit"),
        ("suite: absent.json", "absent.json cannot be read"),
        ("suite: lateetl.yaml", "is not JSON"),
    ],
)
def test_a_mistaken_expectation_loads_nothing(project, expectation, cause):
    expect(project, expectation)
    deliver(project, "a", [1])
    assert cause in project.run("load", exit_code=1)
    assert ids(project) == []


def test_arguments_take_the_type_of_their_column(project):
    expect(
        project,
        "type: expect_column_values_to_be_in_set, kwargs: {column: code, value_set: [010, NO, true]}",
        "type: expect_column_values_to_not_be_in_set, kwargs: {column: id, value_set: [2]}",
        "type: expect_column_values_to_be_between, kwargs: {column: sold, max_value: '2024-03-01 12:30'}",
        model="timezone: America/New_York" + MODEL,
    )
    rows = ["1,2024-03-01 12:30,1,010", "2,2024-03-01,1,NO", "3,2024-03-01,1,true", "4,2024-03-01,1,10"]
    project.deliver("sales/a.csv", "\n".join(["id,sold,Amount EUR,code", *rows, "5,2024-03-01 12:31,1,NO"]))
    project.run("load")
    assert ids(project, FLAGGED) == [2, 4, 5]


def test_dates_and_pairs_of_columns(project):
    expect(
        project,
        "type: expect_column_values_to_be_between, kwargs: {column: sold, min_value: 2024-03-01}",
        "type: expect_column_values_to_not_be_in_set, kwargs: {column: sold, value_set: [2024-12-25]}",
        "type: expect_column_max_to_be_between, kwargs: {column: sold, max_value: 9999-12-31}",
        "type: expect_column_pair_values_a_to_be_greater_than_b, "
        "kwargs: {column_A: amount, column_B: id, or_equal: true}",
        "type: expect_column_values_to_match_regex, kwargs: {column: code, regex: 1}",
        "type: expect_column_values_to_be_increasing, kwargs: {column: id, strictly: false}",
        model=MODEL.replace("timestamp", "date"),
    )
    rows = [
        "1,2024-03-01,1,1",
        "2,2024-02-29,9,1",
        "3,2024-12-25,9,1",
        "4,9999-12-31,9,1",
        "5,2024-03-01,4,1",
    ]
    project.deliver("sales/a.csv", "\n".join(["id,sold,Amount EUR,code", *rows, "6,2024-03-01,9,2"]))
    project.run("load")
    assert project.rows("SELECT expectation, error FROM expectation_results WHERE error IS NOT NULL") == []
    assert ids(project, FLAGGED) == [2, 3, 5, 6]
    project.run("report --data-docs docs")
    [page] = project.folder.glob("docs/validations/**/*.html")
    assert "strictly greater" not in page.read_text()


def test_a_suite_that_great_expectations_wrote(project):
    import great_expectations as gx
    from great_expectations.expectations.row_conditions import Column

    listed = [
        gx.expectations.ExpectColumnValuesToBeBetween(
            column="Amount EUR", max_value=5, row_condition=Column("code") == "B"
        ),
        gx.expectations.ExpectColumnValuesToNotBeNull(column="amount", meta={"when_failed": "reject"}),
        gx.expectations.ExpectTableColumnsToMatchSet(column_set=["id", "sold", "amount", "code"]),
        gx.expectations.ExpectColumnToExist(column="code"),
    ]
    project.write("suites/shop.json", json.dumps(gx.ExpectationSuite("shop", listed).to_json_dict()))
    expect(project, "suite: suites/shop.json")
    deliver(project, "a", [9, 9, "", 1], codes="ABAB")
    project.run("load")
    assert (ids(project), ids(project, FLAGGED)) == ([1, 2, 4], [2])
    assert measure(project, "sales", "expect_shop").figures["failed"] == 2

    project.run("report --data-docs docs")
    [page] = project.folder.glob("docs/validations/**/*.html")
    assert "Amount EUR" in page.read_text()


def test_a_line_of_wide_values_is_one_row(project):
    project.model("""
        facts:
          vitals:
            source: vitals
            grain: id
            event_at: at
            deleted: gone
            columns: {id: integer, at: date, ward: text, gone: boolean}
            values:
              when_missing: discard
              mappings: [{measurement: Pulse, column: pulse}, {measurement: Height, column: height}]
            expectations:
              - {type: expect_column_values_to_be_unique, kwargs: {column: id}, when_failed: refuse}
              - {type: expect_column_values_to_not_be_null, kwargs: {column: ward}, when_failed: refuse}
              - type: expect_column_values_to_be_between
                kwargs: {column: value_number, max_value: 300}
                when_failed: reject
    """)
    rows = ["1,2024-03-01,W,,60,180", "2,2024-03-01,W,,600,170", "3,,,true,,"]
    project.deliver("vitals/a.csv", "\n".join(["id,at,ward,gone,pulse,height", *rows]))
    project.run("load")
    assert ids(project, "SELECT id FROM fact_vitals") == [1, 1]
    assert ids(project, "SELECT line FROM rejects_vitals") == [3]
    project.run("verify")


def test_a_row_that_a_snapshot_has_rejected_is_not_deleted(project):
    project.model("""
        dimensions:
          store:
            source: stores
            key: id
            snapshot: true
            columns: {id: integer, area: integer}
            expectations:
              - {type: expect_column_values_to_not_be_null, kwargs: {column: area}, when_failed: reject}
    """)
    project.deliver("stores/2024-03-01.csv", "id,area\n1,10\n2,20\n3,30")
    project.deliver("stores/2024-03-02.csv", "id,area\n1,10\n2,\n3,30")
    project.run("load")
    areas = ids(project, "SELECT area FROM dim_store WHERE id > 0 AND NOT is_deleted ORDER BY id")
    assert areas == [10, 20, 30]


def test_a_model_without_expectations_never_imports_them(project):
    project.model(MODEL.replace("    expectations:\n", ""))
    deliver(project, "a", [1])
    script = """
import sys
from lateetl_assets.cli import main
for command in ("load", "replay", "report"):
    main([command], standalone_mode=False)
sys.exit("great_expectations" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=project.folder, check=True)
    assert ids(project) == [1]
