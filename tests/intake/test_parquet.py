import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lateetl_assets.intake import staging


@pytest.fixture(params=["copied", "in place"], autouse=True)
def size(request, monkeypatch):
    if request.param == "in place":
        monkeypatch.setattr(staging, "LARGE", 0)


@pytest.mark.parametrize(
    ("held", "kind", "expected"),
    [
        ("7::TINYINT", "integer", 7),
        ("3.0::DOUBLE", "integer", 3),
        ("3.0::DOUBLE", "text", "3"),
        ("3.00::DECIMAL(5,2)", "text", "3"),
        ("'nan'::DOUBLE", "integer", None),
        ("'nan'::DOUBLE", "double", None),
        ("0.1::DOUBLE + 0.2::DOUBLE", "decimal(5,2)", Decimal("0.3")),
        ("0.1::FLOAT", "double", 0.1),
        ("1.234::FLOAT", "decimal(5,3)", Decimal("1.234")),
        ("1.500::DECIMAL(9,3)", "decimal(5,2)", Decimal("1.5")),
        ("' 12 '", "integer", 12),
        ("' a '", "text", "a"),
        ("''", "text", None),
        ("1", "boolean", True),
        ("20240301", "date", date(2024, 3, 1)),
        ("TIMESTAMP '2024-03-01'", "date", date(2024, 3, 1)),
        ("DATE '2024-03-01'", "timestamp", datetime(2024, 2, 29, 23)),
        ("TIMESTAMP_NS '2024-03-01 10:00:00.5'", "timestamp", datetime(2024, 3, 1, 9, 0, 0, 500000)),
        ("TIMESTAMPTZ '2024-03-01 10:00:00+03'", "timestamp", datetime(2024, 3, 1, 7)),
        ("TIMESTAMP '9999-12-31'", "timestamp", datetime(9999, 12, 31)),
        ("'infinity'::TIMESTAMPTZ", "timestamp", datetime(9999, 12, 31)),
        ("'-infinity'::DATE", "date", date(1, 1, 1)),
        ("{'a': [1]}", "text", '{"a":[1]}'),
    ],
)
def test_a_value_that_fits(dock, held, kind, expected):
    dock.parquet("a.parquet", f"SELECT {held} AS x")
    assert dock.stage(dock.feed({"x": kind}, timezone="Europe/Paris")).good == [(expected,)]


@pytest.mark.parametrize(
    ("held", "kind"),
    [
        ("1.5::DOUBLE", "integer"),
        ("1e17::DOUBLE", "integer"),
        ("18446744073709551615::UBIGINT", "integer"),
        ("1.005::DECIMAL(9,3)", "decimal(5,2)"),
        ("1000", "decimal(5,2)"),
        ("'inf'::DOUBLE", "double"),
        ("TIMESTAMP '2024-03-01 10:00:00'", "date"),
        ("TIMESTAMP_NS '2024-03-01 10:00:00.000000001'", "timestamp"),
        ("2", "boolean"),
        ("45364", "date"),
        ("'45364'", "date"),
    ],
)
def test_a_value_that_does_not_fit_is_rejected(dock, held, kind):
    dock.parquet("a.parquet", f"SELECT {held} AS x, 'k' AS other")
    result = dock.stage(dock.feed({"x": kind}))
    assert (result["x"], list(result.rejected)) == ([None], [1])
    assert json.loads(result["_raw"][0])["other"] == "k"


def test_nan_is_an_empty_key(dock):
    dock.parquet("a.parquet", "SELECT 'nan'::DOUBLE AS x")
    assert dock.stage(dock.feed({"x": ("text", {"when_empty": "reject"})})).rejected == {1: "x is empty"}


def test_files_keep_their_own_schemas_and_a_damaged_one_is_refused_alone(dock):
    dock.parquet("1[a].parquet", "SELECT 1 AS x, 9 AS file_row_number")
    dock.parquet("2.PARQUET", "SELECT 2.5 AS x, 9 AS file_row_number")
    dock.parquet("3.parquet", "SELECT 3 AS x, 9 AS file_row_number")
    dock.parquet("4.parquet", "SELECT hash(range)::DOUBLE AS x FROM range(1000)")
    whole = dock.path("4.parquet").read_bytes()
    dock.put("4.parquet", whole[:4] + b"\xff" * 200 + whole[204:])
    dock.put("5.parquet", whole[:100])
    result = dock.stage(dock.feed({"x": "double"}))
    assert [(row["datafeed_key"], row["_line"], row["x"]) for row in result.rows] == [
        (1, 1, 1),
        (2, 1, 2.5),
        (3, 1, 3),
    ]
    assert sorted(result.refusals) == [4, 5]


def test_a_decimal_of_over_38_digits_is_read_exactly(dock):
    numbers = [Decimal(each) for each in ("1234567890123456.78", "0", "1.234", "7000", "1e30")]
    wide = pa.array(numbers, pa.decimal256(76, 38))
    pq.write_table(pa.table({"x": wide, "k": wide}), dock.path("a.parquet"))
    result = dock.stage(dock.feed({"x": "decimal(22,3)", "k": "text"}, {"decimal": ","}))
    assert (result["x"], list(result.rejected)) == ([*numbers[:4], None], [5])
    assert result["k"] == ["1234567890123456.78", "0", "1.234", "7000", "1" + "0" * 30]


def test_sparks_times_are_instants(dock):
    times = [datetime(2024, 7, 1, 12), datetime(1500, 1, 1), datetime(9999, 12, 31)]
    pq.write_table(pa.table({"x": times}), dock.path("a.parquet"), use_deprecated_int96_timestamps=True)
    assert dock.stage(dock.feed({"x": "timestamp"}, timezone="America/New_York"))["x"] == times


@pytest.mark.parametrize("files", [None, "s/**/*.parquet"])
@pytest.mark.parametrize(
    ("log", "name"), [("_delta_log/00.json", "a Delta"), ("metadata/v1.metadata.json", "an Iceberg")]
)
def test_a_tables_folder_is_refused_by_name(dock, log, name, files):
    dock.put(f"table/{log}", "{}")
    dock.parquet("table/data/removed.parquet", "SELECT 1 AS x")
    dock.parquet("table_2.parquet", "SELECT 2 AS x")
    result = dock.stage(dock.feed({"x": "integer"}, {"files": files} if files else {}))
    assert f"s/table/ is {name} table" in result.refusal
    assert [row["x"] for row in result.rows] == [2]
