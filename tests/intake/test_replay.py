"""Rejects are read again from `_raw` alone."""

from datetime import date


def test_a_replay_keeps_the_files_spelling(dock):
    columns = {"x": "double", "day": "date", "n": "integer"}
    first = dock.read("x;day;n;extra\n1.234;01/02/2024;many;7\n2,5;01/13/2024;1;8\n", columns)
    again = dock.replay(first, dock.feed(columns | {"n": "text", "extra": "integer"}))
    assert (again.good, again["_line"]) == ([(1234, date(2024, 1, 2), "many", 7)], [2])


def test_the_spelling_lasts_through_a_replay_that_fails(dock):
    feed = dock.feed({"x": "double", "n": "integer"})
    dock.put("a.csv", "x;n\n1.234;many\n2,5;1\n")
    again = dock.replay(dock.replay(dock.stage(feed), feed), dock.feed({"x": "double"}))
    assert again.good == [(1234,)]


def test_a_value_whose_spelling_was_never_settled_is_not_guessed(dock):
    first = dock.read("x;day;n\n1.234;2024-01-01;a\n1;01/02/2024;b\n2,5;13/02/2024;c\n", {"n": "integer"})
    columns = {"x": "double", "day": "date"}
    again = dock.replay(first, dock.feed(columns))
    assert again.good == [(2.5, date(2024, 2, 13))]
    assert "Set `decimal`" in again.rejected[2] and "Set `date_format`" in again.rejected[3]
    again = dock.replay(first, dock.feed(columns, {"decimal": ",", "date_format": "%d/%m/%Y"}))
    assert again.good[:2] == [(1234, date(2024, 1, 1)), (1, date(2024, 2, 1))]


def test_typed_values_stay_typed(dock):
    dock.parquet("a.parquet", "SELECT 1.234::DOUBLE AS x, TIMESTAMPTZ '2024-01-01 10:00+00' AS at")
    first = dock.stage(dock.feed({"x": "integer"}))
    feed = dock.feed({"x": "double", "at": "timestamp"}, {"decimal": ","}, timezone="Asia/Tokyo")
    assert dock.replay(first, feed).good == dock.stage(feed).good


def test_a_typed_date_or_long_number_takes_no_spelling(dock):
    dock.parquet("a.parquet", "SELECT 'many' AS n, 0.1::DOUBLE + 0.2 AS x, DATE '2024-02-03' AS day")
    dock.put("b.jsonl", '{"n": "many", "x": 0.30000000000000004, "day": "2024-03-02"}')
    spelling = {"decimal": ",", "date_format": "%Y-%d-%m"}
    strict = dock.feed({"n": "integer", "x": "double", "day": "date"}, spelling)
    twice = dock.replay(dock.stage(strict), strict)
    again = dock.replay(twice, dock.feed({"x": "double", "day": "date"}, spelling))
    assert again.good == [(0.1 + 0.2, date(2024, 2, 3))] * 2


def test_what_cannot_be_mended_stays_rejected(dock):
    first = dock.read("a,_text\nx,1\n1,2,3\n", {"a": "integer"})
    assert dock.replay(first, dock.feed({"a": "text", "_text": "integer"})).good == [("x", 1)]
    again = dock.replay(first, dock.feed({"b": "text"}, filter="c = 'x'"))
    assert "b, c are missing" in again.rejected[2] and "malformed" in again.rejected[3]
    assert again["_raw"] == first["_raw"]
