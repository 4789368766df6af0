"""Numbers, dates and booleans as people write them."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.warehouse.text import normal_text

examples = settings(
    max_examples=20, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def read(dock, kind, values, delimiter=";", **keys):
    lines = [f'{n}{delimiter}"{value}"\n' for n, value in enumerate(values)]
    return dock.read(f"n{delimiter}x\n" + "".join(lines), {"n": "integer", "x": kind}, **keys)


def march(*time):
    return datetime(2024, 3, 13, *time)


READ = {
    "integer": {"3.0": 3, "007": 7, "+5": 5, "(1,200)": -1200, "5-": -5, "1 000": 1000, "1e+05": 10**5}
    | {"12,34,567": 1234567, "9223372036854775807": 2**63 - 1, "NA": None, "\uff11\uff12": 12, "#N/A": None},
    "decimal(8,2)": {
        "$1,234.50": 1234.5,
        "-$.5": -0.5,
        "1'000.25": 1000.25,
        "2.5000": 2.5,
        "\u22122.5E1": -25,
    },
    "double": {"1,5": 1.5, "1.234": 1234, "1\u00a0234,5 €": 1234.5, "1,5E-3": 0.0015, "NaN": None},
    "boolean": {"Yes": True, "n": False, "TRUE": True, "0": False, "1": True, "null": None},
    "date": dict.fromkeys(
        ["13/3/2024", "13.03.2024", "2024/3/13", "20240313", "13-Mar-2024", "Wednesday, March 13th, 2024"],
        march().date(),
    )
    | {"5 Sept 2024": date(2024, 9, 5), "01/02/2024": date(2024, 2, 1)},
    "timestamp": {
        "3/13/2024 12:05 AM": march(0, 5),
        "Mar 13, 2024 1:05:09 pm": march(13, 5, 9),
        "2024-03-13T10:00:00+0530": march(4, 30),
        "2024-03-13 10:00 -03": march(13),
        "Wed, 13 Mar 2024 10:00:00 GMT": march(10),
        "20240313T101112Z": march(10, 11, 12),
        "2024-03-13 10:00:00,1234560": march(10, 0, 0, 123456),
    },
}
REJECTED = {
    "integer": "1.5|0x10|1_000|9223372036854775808|1.23457E+15|5%|1 2|--5|(-5)|e5|.|1e-999",
    "decimal(4,2)": "0.005|100|1e-3|1.2.3|12,34.5|inf",
    "double": "inf|1e999|1.5f|1,2,3",
    "boolean": "2|maybe",
    "date": "2024-02-30|epoch|2024-03-13 10:00|0000-00-00|31/04/2024|45364|2024-03|13 Foo 2024",
    "timestamp": "2024-03-13 24:00:00|2024-03-13 10:00 EST|2024-03-13 13:00 pm|10:00"
    "|2024-03-13 10:00:00.1234567",
}


@pytest.mark.parametrize("kind", READ)
def test_spellings_that_are_read(dock, kind):
    result = read(dock, kind, READ[kind])
    assert (dict(zip(READ[kind], result["x"], strict=True)), result.rejected) == (READ[kind], {})


@pytest.mark.parametrize("kind", REJECTED)
def test_values_that_a_cast_would_bend_are_rejected(dock, kind):
    values = REJECTED[kind].split("|")
    result = read(dock, kind, values)
    assert result["x"] == [None] * len(values)
    assert all(value in reason for value, reason in zip(values, result["_rejection"], strict=True))


@pytest.mark.parametrize(
    ("kind", "values", "cause", "source", "first"),
    [
        ("double", ["1.234"], "'1.234' on line 2", {"decimal": ","}, 1234),
        ("double", ["1,234", "7"], "Set `decimal", {"decimal": "."}, 1234),
        ("double", ["1.234", "1.5", "2,5"], "both '1.5' on line 3 and '2,5'", {"decimal": "."}, 1.234),
        ("date", ["01/02/2024"], "'01/02/2024' on line 2", {"date_format": "%m/%d/%Y"}, date(2024, 1, 2)),
        ("date", ["13/01/2024", "01/13/2024"], "month first", {"date_format": "%d/%m/%Y"}, date(2024, 1, 13)),
        ("date", ["13/01/24"], "no century", {"date_format": "%d/%m/%y"}, date(2024, 1, 13)),
        ("timestamp", ["1/2/2024 9:00"], "ambiguous", {"date_format": "%d/%m/%Y"}, datetime(2024, 2, 1, 9)),
    ],
)
def test_an_ambiguous_file_is_refused_until_the_model_settles_it(dock, kind, values, cause, source, first):
    assert cause in read(dock, kind, values).refusal
    assert read(dock, kind, values, source=source)["x"][0] == first


def test_a_comma_separated_file_has_decimal_points(dock):
    assert read(dock, "double", ["1.234"], ",")["x"] == [1.234]
    assert read(dock, "integer", ["1,234"], ",")["x"] == [1234]
    assert list(read(dock, "decimal(9,2)", ["1.005"], ",").rejected) == [2]


def test_a_stray_spelling_is_rejected(dock):
    result = read(dock, "double", ["1.5", "2.5", "3,5"])
    assert result.rejected == {4: "x: '3,5' does not have the decimal mark of its column"}


def test_mixed_currencies_are_refused(dock):
    assert "mixes currencies" in read(dock, "double", ["$1", "€1"]).refusal


def test_a_key_that_a_spreadsheet_has_cut_is_rejected(dock):
    assert list(read(dock, ("text", {"identifies": True}), ["1.23457E+11", "1E5"]).rejected) == [2]


def test_each_file_has_its_own_spelling_and_its_columns_explain_each_other(dock):
    dock.put("1.csv", "a;b\n01/02/2024;13/02/2024\n")
    dock.put("2.csv", "a;b\n01/02/2024;02/13/2024\n")
    dock.put("3.csv", "a;b\n01/02/2024;\n")
    result = dock.stage(dock.feed({"a": "date", "b": "date"}))
    assert ([row["a"] for row in result.rows], [*result.refusals]) == (
        [date(2024, 2, 1), date(2024, 1, 2)],
        [3],
    )


def test_serials_are_dates_only_in_a_column_of_serials(dock):
    assert read(dock, "timestamp", ["45364", "45364,354166667"])["x"] == [march(), march(8, 30)]
    assert list(read(dock, "date", ["2024-03-13", "45364"]).rejected) == [3]


@pytest.mark.parametrize(
    ("date_format", "value"),
    [("%Y-%d-%m", "2024-02-03"), ("%s", "1709334000"), ("%d%m%Y %H%M %z", "01032024 2300 +0000")],
)
def test_a_declared_format(dock, date_format, value):
    result = read(dock, "timestamp", [value], source={"date_format": date_format}, timezone="Europe/Paris")
    assert result["x"] == [datetime(2024, 3, 1, 23)]


def test_only_a_time_with_no_offset_is_in_the_feeds_zone(dock):
    result = read(dock, "timestamp", ["2024-03-13 10:00:00", "2024-03-13T10:00:00Z"], timezone="Asia/Tokyo")
    assert result["x"] == [march(1), march(10)]


amounts = st.lists(st.decimals(-(10**9), 10**9, places=3), min_size=1, max_size=20)
marks = st.sampled_from([("", "."), (",", "."), (" ", "."), ("'", "."), ("", ","), (".", ","), (" ", ",")])
signs = st.sampled_from(["-{}", "({})", "{}-"])


def spelled(amount, marks, sign):
    digits = f"{abs(amount).normalize():,f}".translate(str.maketrans({",": marks[0], ".": marks[1]}))
    return sign.format(digits) if amount < 0 else digits


@examples
@given(amounts, marks, signs)
def test_a_number_is_read_exactly_or_its_file_is_refused(dock, amounts, marks, sign):
    values = [spelled(amount, marks, sign) for amount in amounts]
    result = read(dock, "decimal(14,3)", values)
    if result.refusals:
        assert "ambiguous" in result.refusal
        result = read(dock, "decimal(14,3)", values, source={"decimal": marks[1]})
    assert result["x"] == amounts


@examples
@given(amounts, st.sampled_from(["f", "e", ".6f"]))
def test_a_number_is_never_rounded_unasked(dock, amounts, notation):
    result = read(dock, "decimal(9,1)", [format(amount, notation) for amount in amounts], ",")
    assert result["x"] == [a if a % Decimal("0.1") == 0 and abs(a) < 10**8 else None for a in amounts]


@examples
@given(
    st.lists(st.datetimes(datetime(1000, 1, 2), datetime(9998, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
    st.sampled_from(["T%H:%M:%S.%f%z", " %I:%M:%S.%f %p %z"]),
    st.integers(-48, 56),
)
def test_a_time_is_read_exactly_or_its_file_is_refused(dock, times, day, clock, quarters):
    zoned = [time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))) for time in times]
    result = read(dock, "timestamp", [time.strftime(day + clock) for time in zoned])
    if result.refusals:
        assert "/" in day and all(time.day <= 12 for time in times)
    else:
        assert result["x"] == [time.astimezone(UTC).replace(tzinfo=None) for time in zoned]


@examples
@given(
    st.sampled_from(list(READ)),
    st.lists(st.text("0123456789.,-+/:eT ()Z٣", min_size=1, max_size=12), min_size=1, max_size=40),
)
def test_any_text_is_a_value_or_a_reject(dock, kind, values):
    result = read(dock, kind, values, source={"decimal": ".", "date_format": "%d/%m/%Y"})
    for value, row in zip(values, result.rows, strict=True):
        assert (row["x"] is None) == (row["_rejection"] is not None or value.strip() in ("", "-"))


def test_infinity_is_an_open_end_but_dates_no_row(dock):
    values = ["infinity", "-Infinity", "2024-03-13"]
    assert read(dock, "date", values)["x"] == [date(9999, 12, 31), date(1, 1, 1), march().date()]
    assert list(read(dock, ("timestamp", {"dates_the_row": True}), values).rejected) == [2, 3]


@pytest.mark.parametrize("skipped", ["2024-03-10 02:30:00", "10 Mar 2024 2:30"])
def test_a_time_that_the_clocks_skipped_is_flagged(dock, skipped):
    result = read(dock, "timestamp", [skipped, "2024-03-10 03:30:00"], timezone="America/New_York")
    assert (result["x"], result["_flags"]) == ([datetime(2024, 3, 10, 7, 30)] * 2, [Indicator.is_adjusted, 0])
    assert read(dock, "timestamp", [skipped + "Z"], timezone="America/New_York")["_flags"] == [0]


def test_text_that_looks_the_same_is_the_same(dock):
    alike = [
        "caf\xe9",
        "cafe\u0301",
        "ca\u200bf\xad\xe9",
        "\u202acaf\u200e\xe9\u202c\xa0",
        "cafe\u200d\u0301",
    ]
    shaped = ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f468\u200d\U0001f373"]
    assert read(dock, "text", [*alike, *shaped, "\u200b"])["x"] == ["caf\xe9"] * 5 + shaped + [None]


@examples
@given(
    st.lists(
        st.text("ae\u0301 \t\xa0\u200b\u200d\u200f\ufeff\u05d0\u212b", max_size=5), min_size=1, max_size=40
    )
)
def test_python_and_sql_normalise_text_alike(dock, values):
    expected = [normal_text(value) or None for value in values]
    assert read(dock, "text", values)["x"] == expected
    assert [normal_text(value or "") or None for value in expected] == expected
