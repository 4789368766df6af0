import json
from decimal import Decimal

import pytest

COLUMNS = {"id": "text", "x": "decimal(24,3)", "city": ("text", {"header": "address.city"})}
RECORDS = ['{"id": 12345678901234567890, "x": 1.234}', '{"ID": "b", "address": {"city": "Köln"}, "x": null}']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", f"[{','.join(RECORDS)}]"),
        ("a.json", f'\ufeff{{"errors": [], "result": {{"data": [{",".join(RECORDS)}]}}}}'),
        ("a.json", "\n".join(RECORDS)),
        ("a.jsonl", "[\n" + ",\n".join(RECORDS) + "]"),
        ("a.ndjson", "\r\n\r\n".join(RECORDS).encode("utf-16")),
    ],
    ids=["array", "wrapped", "lines named json", "array named jsonl", "lines"],
)
def test_records(dock, name, content):
    result = dock.read(content, COLUMNS, name=name)
    assert result.good == [("12345678901234567890", Decimal("1.234"), None), ("b", None, "Köln")]


def test_a_whole_number_is_the_same_key_however_it_is_written(dock):
    result = dock.read(
        '[{"id": 7.0}, {"id": 7}, {"id": 0.7E+1}, {"id": 7.00}, {"id": "7.0"}]', {"id": "text"}, name="a.json"
    )
    assert result["id"] == ["7"] * 4 + ["7.0"]
    assert dock.read('[{"id": 1.5e12}]', {"id": "integer"}, name="a.json")["id"] == [1_500_000_000_000]


@pytest.mark.parametrize("value", ["19787", '"19787"'])
def test_json_has_no_serial_dates(dock, value):
    result = dock.read(f'{{"day": {value}}}', {"day": "date"}, name="a.jsonl")
    assert result.rejected == {1: "day: '19787' is not a date"}
    assert dock.replay(result, dock.feed({"day": "date"}), path="s/a.jsonl").rejected == result.rejected


def test_a_bad_line_is_rejected(dock):
    result = dock.read('{"id": "a"}\n{"id": \n[1]\n{"id": 1, "id": 2}\n', {"id": "text"}, name="a.jsonl")
    assert (result.good, list(result.rejected)) == ([("a",)], [2, 3, 4])
    assert json.loads(result["_raw"][1])["_text"] == '{"id":'


def test_an_array_is_a_list_and_no_records_are_no_rows(dock):
    columns = {"ids": ("integer", {"split": "|"})}
    assert dock.read('[{"ids": [1, "2"]}]', columns, name="a.json").good == [([1, 2],)]
    assert dock.read("[]", columns, name="a.json").good == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"id": 1},\n{', "at line 2"),
        ("[" * 100_000, "levels deep"),
        ('{"id":' * 70 + "1" + "}" * 70, "levels deep"),
        ('[{"other": 1}]', "the column id is missing"),
        ('{"error": "denied", "details": []}', "the column id is missing"),
        ('[{"id": "\\ud800"}]', "not sound text"),
        ("[{}]", "the column id is missing"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(dock, content, cause):
    assert cause in dock.read(content, {"id": "text"}, name="a.json").refusal
