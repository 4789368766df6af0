"""What a feed's rules make of a row."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.intake.intake import Intake
from lateetl_assets.model.feed import ValueColumns

KEY = ("text", {"when_empty": "reject", "identifies": True})


def test_a_clean_file_is_typed(dock):
    columns = {"id": "text", "n": "integer", "x": "decimal(6,2)", "at": "timestamp", "ok": "boolean"}
    result = dock.read("id,n,x,at,ok\n007,1,2.5,2024-03-01 10:00:00,true\n8,,,,\n", columns)
    assert result.good == [("007", 1, Decimal("2.5"), datetime(2024, 3, 1, 10), True), ("8", *[None] * 4)]
    assert (result["_line"], result["_flags"], result["_raw"]) == ([2, 3], [0, 0], [None, None])


def test_text_is_trimmed_and_na_is_empty_only_where_it_cannot_be_text(dock):
    columns = {"a": "text", "b": ("text", {"nulls": ("?",)}), "n": "integer"}
    result = dock.read("a,b,n\n NA\u00a0,?,NA\n\t,x,-1\n", columns, source={"nulls": ["-1"]})
    assert result.good == [("NA", None, None), (None, "x", None)]


def test_a_rejected_row_keeps_its_raw_values_and_its_readable_fields(dock):
    result = dock.read("id,n,note\nA, x ,hi\n,1,\n", {"id": KEY, "n": "integer"})
    assert result.rejected == {2: "n: 'x' is not a whole number", 3: "id is empty"}
    assert json.loads(result["_raw"][0]) == {"id": "A", "n": " x ", "note": "hi"}
    assert result["id"] == ["A", None]
    assert result.notes == ["ignored the columns that fact_t does not name: note"]


def test_flags(dock):
    columns = {
        "a": ("integer", {"default": 5}),
        "b": ("integer", {"when_empty": "flag", "bounds": (1, 9)}),
        "c": ("decimal(4,1)", {"round": True, "bounds": "profile"}),
        "fixed": ("text", {"header": None, "default": "k"}),
    }
    text = "a,b,c,adj\n1,9,1,no\n,1,1,\n1,,1,\n1,10,1,\n1,1,1.25,\n1,1,1,yes\n"
    result = dock.read(text, columns, adjusted="adj")
    adjusted, missing, outside = (
        Indicator.is_adjusted,
        Indicator.has_missing_value,
        Indicator.is_out_of_bounds,
    )
    assert result["_flags"] == [0, adjusted, missing, outside, adjusted, adjusted]
    assert (result["a"][1], result["c"][4], result["fixed"][0]) == (5, Decimal("1.3"), "k")


def test_a_default_never_hides_a_bad_value(dock):
    result = dock.read("a\nx\n", {"a": ("integer", {"default": 5})})
    assert (result["a"], list(result.rejected)) == ([None], [2])


def test_a_fallback_comes_before_the_default(dock):
    columns = {
        "at": ("date", {"fallback_header": "sent", "default": date(2000, 1, 1), "dates_the_row": True})
    }
    result = dock.read("at,sent\n2024-01-01,junk\n,2024-02-02\n", columns)
    assert result["at"] == [date(2024, 1, 1), date(2024, 2, 2)]
    result = dock.read("k,sent\n1,2024-02-02\n2,\n", columns)
    assert result["at"] == [date(2024, 2, 2), date(2000, 1, 1)]
    assert result["_flags"] == [Indicator.is_adjusted, Indicator.is_adjusted | Indicator.has_defaulted_date]


def test_a_default_time_is_in_the_feeds_zone_unless_it_has_its_own(dock):
    columns = {
        "id": "text",
        "a": ("timestamp", {"header": None, "default": date(2024, 1, 1)}),
        "b": ("timestamp", {"header": None, "default": datetime(2024, 1, 1, tzinfo=UTC)}),
    }
    result = dock.read("id\n1\n", columns, timezone="Europe/Paris")
    assert result.good == [("1", datetime(2023, 12, 31, 23), datetime(2024, 1, 1))]


def test_a_date_from_the_path_refuses_only_the_files_that_need_one_and_lack_it(dock):
    dock.put("2024-03-01.csv", "id,at\n1,\n")
    dock.put("full.csv", "id,at\n2,2020-01-01\n")
    dock.put("gap.csv", "id,at\n3,\n")
    dock.put("none.csv", "id\n")
    result = dock.stage(dock.feed({"id": "text", "at": ("timestamp", {"default": "path", "optional": True})}))
    assert [row["at"] for row in result.rows] == [datetime(2024, 3, 1), datetime(2020, 1, 1)]
    assert sorted(result.refusals) == [3, 4]
    assert "its path has no date" in result.refusals[3]


def test_a_deletion_needs_only_what_identifies_it(dock):
    columns = {"id": KEY, "n": ("integer", {"when_empty": "reject", "default": 1}), "gone": "boolean"}
    result = dock.read("id,n,gone\nA,junk,yes\nB,2,\n,2,yes\n", columns, deleted="gone", filter="n > 0")
    assert result.good == [("A", None, True), ("B", 2, None)]
    assert result.rejected == {4: "id is empty"}


def test_a_list_is_split_and_typed(dock):
    columns = {"id": "text", "ids": ("integer", {"split": "|"}), "tags": ("text", {"split": "|"})}
    result = dock.read('id,ids,tags\na,3| 1||2,x|y\nb,,"[""p"", ""q""]"\nc,1|z,\n', columns)
    assert result.good == [("a", [3, 1, 2], ["x", "y"]), ("b", None, ["p", "q"])]
    assert result.rejected == {4: "ids: 'z' is not a whole number"}


def test_derive_reads_typed_fields_first_and_other_columns_as_text(dock):
    columns = {
        "double": ("decimal(8,2)", {"derive": "total * 2"}),
        "total": ("decimal(8,2)", {"derive": 'n * CAST("Unit Price" AS DECIMAL(6, 2))'}),
        "n": "integer",
        "code": ("text", {"derive": "upper(code)"}),
    }
    result = dock.read("n,unit_price,code\n2,1.25,a\n,1,b\n2,free,c\n", columns)
    assert result.good == [(5, Decimal("2.5"), 2, "A"), (None, None, None, "B")]
    assert "fails on this row" in result.rejected[4]
    assert result.notes == []


def test_a_derived_value_is_not_rounded_silently(dock):
    result = dock.read("n\n4\n3\n0\n", {"n": "integer", "x": ("integer", {"derive": "8 / n"})})
    assert (result.good, list(result.rejected)) == ([(4, 2)], [3, 4])


def test_a_derived_time_is_moved_to_utc_once(dock):
    columns = {
        "at": ("timestamp", {"derive": "day || ' ' || clock"}),
        "due": ("timestamp", {"derive": '"at" + INTERVAL 1 HOUR'}),
    }
    result = dock.read("day,clock\n2024-01-01,10:00\n", columns, timezone="Europe/Paris")
    assert result.good == [(datetime(2024, 1, 1, 9), datetime(2024, 1, 1, 10))]


@pytest.mark.parametrize(
    ("derive", "cause"),
    [
        ("a * 2", "cannot run"),
        ("b || c", "the column c is missing"),
        ("y", "itself"),
        ("strptime(a, '%Q')", "cannot run"),
    ],
)
def test_an_expression_that_cannot_run_refuses_the_file(dock, derive, cause):
    columns = {"a": "text", "x": ("text", {"derive": derive}), "y": ("text", {"derive": "x"})}
    assert cause in dock.read("a,b\n1,2\n", columns).refusal


def test_a_filter_leaves_out_rows_but_never_on_a_value_that_it_could_not_read(dock):
    text = "kind,n,x\nsale,1,1\ntest,1,junk\nsale,,1\nsale,junk,1\ntest,1\n"
    result = dock.read(text, {"n": "integer", "x": "integer"}, filter="kind = 'sale' AND n > 0")
    assert result["_is_filtered"] == [False, True, True, False, False]
    assert list(result.rejected) == [5, 6]
    assert json.loads(result["_raw"][1])["kind"] == "test"


def observed(result):
    return sorted((row["_line"], row["_name"], row["_value"], row["_number"]) for row in result.rows)


def test_wide_values(dock):
    values = ValueColumns(wide_headers=("pulse",), takes_other_columns=True)
    result = dock.read("id;Pulse;mood\nA;60,5;calm\nB;;\n;1;\n", {"id": KEY}, values=values)
    assert observed(result) == [
        (2, "mood", "calm", None),
        (2, "pulse", "60,5", 60.5),
        (3, "", None, None),
        (4, "", None, None),
    ]


def test_long_and_factless_values(dock):
    text = "id,code,value\nA,p,7\nA,seen,\nA,,7\n"
    result = dock.read(text, {"id": KEY}, values=ValueColumns("code", "value"))
    assert observed(result) == [(2, "p", "7", 7), (3, "seen", None, None), (4, "", None, None)]
    assert result.rejected == {4: "code is empty"}
    result = dock.read("id\nA\n", {"id": KEY}, values=ValueColumns(factless=("visit",)))
    assert observed(result) == [(2, "visit", None, None)]


def test_inline_rows_are_offered_anew_when_they_change(dock):
    feed, other = (dock.feed({"a": "text", "n": "integer"}, inline=(("x", n), ("y", None))) for n in "12")
    assert dock.stage(feed).good == [("x", 1), ("y", None)]
    intake = Intake(dock.engine, str(dock.landing))
    assert intake.offered(feed) == intake.offered(feed) != intake.offered(other)


def test_two_hundred_columns(dock):
    kinds = ["text", "integer", "decimal(9,2)", "date"] * 50
    rules = {"when_empty": "flag", "bounds": (None, None)}
    columns = {f"c{n}": (kind, rules) for n, kind in enumerate(kinds)}
    rows = [
        columns,
        ["a", "1", "1.5", "2024-03-01"] * 50,
        [" a", "1.0", "(1.5)", "1 Mar 2024"] * 50,
        "x" * 200,
    ]
    result = dock.read("\n".join(map(",".join, rows)), columns)
    assert result.good[1] == ("a", 1, Decimal("-1.5"), date(2024, 3, 1)) * 50
    assert list(result.rejected) == [4]


def test_a_file_gives_the_first_of_a_columns_names_that_it_has(dock):
    dock.put("1.csv", "label\na\n")
    dock.put("2.csv", "label,title\nb,\nc,d\n")
    dock.put("3.csv", "name\ne\n")
    result = dock.stage(dock.feed({"name": ("text", {"header": "title", "other_headers": ("label",)})}))
    assert [row["name"] for row in result.rows] == ["a", None, "d"]
    assert "the column title is missing" in result.refusal


def test_a_folder_gives_a_column_that_its_files_lack(dock):
    dock.put("1/shop=New%20York/n=7/a.csv", "id\n1\n")
    dock.put("2/Shop=__HIVE_DEFAULT_PARTITION__/n=x/other=1/a.csv", "id\n2\n")
    dock.put("3/shop=o'k/n=9/a.csv", "id\n3\n")
    dock.parquet("4/shop=Leeds/n=8/a.parquet", "SELECT 4 AS id, 'York' AS shop")
    result = dock.stage(dock.feed({"id": "integer", "shop": "text", "n": "integer"}))
    assert (result.good, result.notes) == ([(1, "New York", 7), (3, "o'k", 9), (4, "York", 8)], [])
    assert json.loads(result["_raw"][1]) == {"id": "2", "Shop": None, "n": "x"}


def test_the_sources_format_settles_a_paths_date_and_its_order(dock):
    for name in ("01-02-2021.csv", "12-31-2020.csv"):
        dock.put(name, "id\n1\n")
    columns = {"id": "text", "day": ("date", {"default": "path", "optional": True})}
    result = dock.stage(dock.feed(columns))
    assert [row["day"] for row in result.rows] == [date(2020, 12, 31)]
    assert "set `date_format`" in result.refusal
    result = dock.stage(dock.feed(columns, {"date_format": "%m/%d/%Y"}))
    assert result["day"] == [date(2020, 12, 31), date(2021, 1, 2)]


@pytest.mark.parametrize(("scd", "names"), [(1, ["new", "old", "zero"]), (2, ["old", "zero"])])
def test_records_before_1900_keep_their_order_or_are_rejected(project, scd, names):
    project.model(f"""
        timezone: Asia/Tokyo
        dimensions:
          c:
            source: c
            key: [id]
            effective_at: since
            columns: {{id: text, since: timestamp, name: {{type: text, scd: {scd}}}}}
    """)
    rows = "A,1860-01-01,new\nA,1850-01-01,first\nB,1753-01-01,old\nC,1899-12-30,zero\n"
    project.deliver("c/1.csv", "id,since,name\n" + rows)
    project.run("load")
    assert project.rows("SELECT name FROM dim_c WHERE c_key > 0 ORDER BY id") == [(name,) for name in names]
    assert len(project.rows("SELECT * FROM rejects_c")) == 2 * (scd == 2)
