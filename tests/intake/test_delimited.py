"""CSV files as people save them. Each case runs through the reader of small files and that of large ones."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lateetl_assets.intake import staging
from lateetl_assets.intake.formats import files, large_csv, packing

COLUMNS = {"item_id": "text", "name": "text", "n": "integer"}
CLEAN = "item_id,name,n\n01,José Müller,1\n02,Zoë,2\n"
ROWS = [("01", "José Müller", 1), ("02", "Zoë", 2)]


@pytest.fixture(params=["small", "large"], autouse=True)
def size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(files, "LARGE", 0)
        monkeypatch.setattr(staging, "LARGE", 0)
        monkeypatch.setattr(large_csv, "_SAMPLE_ROWS", 1)


SAVINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "titles": 'Items,,\n"Exported by\nsomeone"\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "order and spelling of headers": "N, Item ID ,NAME\n1,01,José Müller\n2,02,Zoë",
    "padded quotes": 'item_id,name,n\n01,  "José Müller" , 1\n02, "Zoë",2\n',
    "two files joined": CLEAN.replace("02", "item_id,name,n\n02"),
    "keys as formulas": CLEAN.replace("01", '="01"').replace("02", '"=""02"""'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_same_rows(dock, saving):
    result = dock.read(SAVINGS[saving], COLUMNS)
    assert (result.good, result.rejected) == (ROWS, {})


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Niño"), ("cp1252", "£5"), ("cp1250", "Dvořák"), ("cp1251", "Москва"), ("cp932", "東京都")],
)
def test_a_code_page_is_found_and_reported(dock, encoding, name):
    result = dock.read(f"item_id,name,n\n1,{name},1\n".encode(encoding), COLUMNS)
    assert result["name"] == [name]
    assert f"read it as {encoding}" in result.notes[0]


def test_a_file_that_fits_two_code_pages_is_refused_until_the_model_chooses(dock):
    file = "item_id,name,n\n1,Genève,1\n".encode("cp1252")
    assert "cp1252 ('Genève') or cp1250 ('Genčve'). Set `encoding`" in dock.read(file, COLUMNS).refusal
    assert dock.read(file, COLUMNS, source={"encoding": "cp1252"})["name"] == ["Genève"]


@pytest.mark.parametrize("good_rows", [0, 500])
def test_one_stray_byte_does_not_garble_a_utf8_file(dock, good_rows):
    file = (CLEAN + "3,Köln,3\n" * good_rows).encode() + b"4,caf\xe9,3\n" + "5,Zoë,5\n".encode()
    assert r"caf\xe9" in dock.read(file, COLUMNS).refusal


@pytest.mark.parametrize("content", [CLEAN.encode("utf-16-le"), CLEAN.encode("utf-32"), b"PK\3\4\xff\0\x90"])
def test_bytes_in_no_known_encoding_are_refused(dock, content):
    assert "`encoding`" in dock.read(content, COLUMNS).refusal


def test_gzip_and_capitals(dock):
    assert dock.read(gzip.compress(CLEAN.encode()), COLUMNS, name="A.CSV.GZ").good == ROWS


def test_utf8_that_starts_far_into_the_file(dock):
    result = dock.read("item_id,name,n\n" + f"0,{'a' * 999},0\n" * 1100 + "1,Zoë,1\n", COLUMNS)
    assert result.good[-1] == ("1", "Zoë", 1)


def test_a_file_with_no_header_and_a_stated_format(dock):
    source = {"header": list(COLUMNS), "format": "csv"}
    assert dock.read(CLEAN.partition("\n")[2], COLUMNS, name="a.dat", source=source).good == ROWS
    assert "`header` names 3" in dock.read("1,2\n", COLUMNS, name="a.dat", source=source).refusal


@pytest.mark.parametrize("above", ["", "\n"])
def test_a_header_that_comes_though_the_model_gives_one_is_no_row(dock, above):
    result = dock.read(above + CLEAN.replace("item_id", "Item ID"), COLUMNS, source={"header": list(COLUMNS)})
    assert (result.good, result.rejected) == (ROWS, {})


def test_lines_are_those_of_the_file(dock):
    result = dock.read('Title\nitem_id,name,n\n1,"a\nb",1\n\n#2,b,2\n', COLUMNS)
    assert (result["_line"], result["item_id"]) == ([3, 6], ["1", "#2"])


def test_a_malformed_row_spoils_no_other(dock):
    result = dock.read('item_id,name,n\n1,a,1,9\n2,"open,2\n3,"c",3\n4,d\n5,12" pipe,5\n', COLUMNS)
    assert result.good == [("3", "c", 3), ("5", '12" pipe', 5)]
    assert result.rejected == {
        2: "the row has 4 fields, and the header has 3",
        3: "the row has a quote that is not closed",
        5: "the row has 2 fields, and the header has 3",
    }
    assert [json.loads(raw)["_text"] for raw in result["_raw"] if raw] == ["1,a,1,9", '2,"open,2', "4,d"]


def test_quotes_inside_a_field_are_kept(dock):
    assert dock.read('item_id,name,n\n1,"Big" "Joe",1\n', COLUMNS)["name"] == ['"Big" "Joe"']


def test_a_totals_row_is_reported_and_a_remark_is_rejected(dock):
    result = dock.read(CLEAN + "Total,,3\nExported on Monday,,\n", COLUMNS)
    assert (result.good, list(result.rejected)) == (ROWS, [5])
    assert result.notes == ["skipped line 4, which is a totals row"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_line_break_in_a_value_does_not_set_the_last_row_apart(dock, line_end):
    content = 'city,note\nOslo,"cold\nand dark"\nNew York,\n'.replace("\n", line_end)
    result = dock.read(content, {"city": "text"})
    assert (result["city"], result.rejected) == (["Oslo", "New York"], {})


def test_a_member_named_total_is_not_lost(dock):
    assert dock.read(CLEAN + "Total,Oil,3\n", COLUMNS).good[-1] == ("Total", "Oil", 3)
    assert list(dock.read("name,n\nShell,1\nTotal,5\n", {"name": "text", "n": "integer"}).rejected) == [3]


def test_a_spelling_that_shows_late_holds_for_the_rows_before(dock):
    result = dock.read('a,b\n1.234,1.000\n1,"2,5"\n', {"a": "double", "b": "double"})
    assert result.good == [(1234, 1000), (1, 2.5)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.csv",
            "item_id,nam,n\n",
            "the column name is missing. Its columns are 'item_id', 'nam', 'n'. If 'nam'",
        ),
        ("a.csv", "1,a,1\n", "no header row"),
        ("a.csv", "item_id,name,n,name\n", "more than once"),
        ("a.csv", "", "it is empty"),
        ("a.csv", b"PK\3\4\0\0", "not text"),
        ("a.csv", "item_id,name,n," + "x," * 2000, "over 2,000 columns"),
        ("a.csv", CLEAN + "x" * 5_000_000, "line 4 has over"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("a.pdf", "", "Set `format`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_alone(dock, name, content, cause):
    dock.put("b.csv", CLEAN)
    result = dock.read(content, COLUMNS, name=name)
    assert cause in result.refusal
    assert [row["datafeed_key"] for row in result.rows] == [2, 2]


def test_a_file_that_fails_halfway_leaves_no_rows(dock):
    content = b"item_id,name,n\n" + b"1,a,1\n" * 9000 + b"2,\xff,2\n"
    dock.put("b.csv", CLEAN)
    result = dock.read(content, COLUMNS, source={"encoding": "utf-8"})
    assert "Set `encoding`" in result.refusal
    assert [row["datafeed_key"] for row in result.rows] == [2, 2]


def test_unpacking_stops_at_the_limit(dock, monkeypatch):
    monkeypatch.setattr(packing, "MAX_IN_MEMORY", 1 << 20)
    assert "unpacks to over" in dock.read(gzip.compress(b"0" * (9 << 20)), COLUMNS, name="a.csv.gz").refusal


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.text("aé,;\"' \\#\n\r\t", max_size=5)] * 2), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_is_written_is_read_back(dock, rows, delimiter, quoting):
    file = io.StringIO()
    numbered = [(*row, n) for n, row in enumerate(rows)]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([COLUMNS, *numbered])
    expected = [(a.strip() or None, b.strip() or None, n) for a, b, n in numbered]
    assert dock.read(file.getvalue(), COLUMNS).good == expected
