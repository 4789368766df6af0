"""CSV files as people and programs save them."""

import csv
import gzip
import io
import json
import re
import zipfile

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from lateetl_assets.intake.formats import delimited, packing, text

COLUMNS = {"item_id": "text", "name": "text", "n": "integer"}
CLEAN = "item_id,name,n\n01,José Müller,1\n02,Zoë,2\n"
ROWS = [("01", "José Müller", 1), ("02", "Zoë", 2)]


@pytest.fixture(params=["whole", "in blocks"], autouse=True)
def size(request, monkeypatch):
    """In a large file, most lines are copied as they stand, and a value may span two blocks."""
    if request.param == "in blocks":
        monkeypatch.setattr(delimited, "FOOTER_ROWS", 0)
        monkeypatch.setattr(text, "_CHUNK", 64)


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
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_same_rows(dock, saving):
    result = dock.read(SAVINGS[saving], COLUMNS)
    assert (result.good, result.rejected) == (ROWS, {})


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Niño"), ("cp1252", "£5"), ("cp1250", "Dvořák"), ("cp1251", "Москва"), ("cp932", "東京都")],
)
def test_a_code_page_is_never_guessed(dock, encoding, name):
    file = f"item_id,name,n\n1,a,1\n2,{name},1\n"
    assert "line 3 is not UTF-8 text. Set `encoding`" in dock.read(file.encode(encoding), COLUMNS).refusal
    for saved_as in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        assert dock.read(file.encode(saved_as), COLUMNS, source={"encoding": encoding})["name"] == ["a", name]


@pytest.mark.parametrize("encoding", ["UTF-16LE", "iso2022_jp"])
def test_text_that_passes_for_utf8_is_read_as_the_model_says(dock, encoding):
    file = "名前,item_id,name,n\n,1,名前,1\n".encode(encoding)
    assert dock.read(file, COLUMNS, source={"encoding": encoding}).good == [("1", "名前", 1)]


@pytest.mark.parametrize("good_rows", [0, 500])
def test_one_stray_byte_does_not_garble_a_utf8_file(dock, good_rows):
    file = (CLEAN + "3,Köln,3\n" * good_rows).encode() + b"4,caf\xe9,3\n" + "5,Zoë,5\n".encode()
    assert f"line {good_rows + 4} is not UTF-8" in dock.read(file, COLUMNS).refusal


@pytest.mark.parametrize("content", [b"\0" * 64, b"PK\3\4\xff\0\x90"])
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
        3: "the row has a quote that is out of place or not closed",
        5: "the row has 2 fields, and the header has 3",
    }
    assert [json.loads(raw)["_text"] for raw in result["_raw"] if raw] == ["1,a,1,9", '2,"open,2', "4,d"]


def test_quotes_inside_a_field_are_kept_unless_they_may_enclose_it(dock):
    result = dock.read('item_id,name,n\n1,"Big" Joe,1\n2,"The "Old" Mill",2\n', COLUMNS)
    assert (result.good, list(result.rejected)) == ([("1", '"Big" Joe', 1)], [3])


def test_quotes_that_never_close_cost_a_line_each(dock):
    result = dock.read("item_id,name,n\n" + 'x","y\n' * 5000 + "1,a,1\n", COLUMNS)
    assert (result.good, len(result.rejected)) == ([("1", "a", 1)], 5000)


def test_backslashes_are_escapes_only_in_a_file_that_shows_it(dock):
    before = "item_id,name,n\n" + '0,"a\\\\b",\\N\n' * 9
    assert dock.read(before + '1,"C:\\dir\\",1\n', COLUMNS)["name"] == ["a\\\\b"] * 9 + ["C:\\dir\\"]
    escaped = before + '1,"Inn, \\"New\\"",1\n2,"12\\"",2\n3,"C:\\new",3\n'
    result = dock.read(escaped, COLUMNS)
    assert (result["name"], result.rejected) == (["a\\b"] * 9 + ['Inn, "New"', '12"', "C:\\new"], {})
    assert list(dock.read(escaped, COLUMNS, source={"escape": "none"}).rejected) == [11, 12]


def test_a_database_dump_is_refused_until_the_model_says_what_its_backslashes_are(dock):
    dump = "item_id\tname\tn\n1\t\\N\t\\N\n2\tC:\\\\new\\tb\\nc\t2\n"
    assert "line 3 has \\\\, which may be an escape. Set `escape" in dock.read(dump, COLUMNS).refusal
    assert dock.read(dump, COLUMNS, source={"escape": "none"})["name"] == ["\\N", "C:\\\\new\\tb\\nc"]
    result = dock.read(dump + "3\ta\\\nb\\\tc\t3\n4\td\t4\n", COLUMNS, source={"escape": "backslash"})
    assert (result["name"], result["_line"]) == ([None, "C:\\new\tb\nc", "a\nb\tc", "d"], [2, 3, 4, 6])


def test_totals_are_skipped_only_if_they_could_not_be_a_row(dock, monkeypatch):
    monkeypatch.undo()
    assert list(dock.read(CLEAN + "3,c,3\n" * 20 + "Total,,9\n", COLUMNS).rejected) == [24]
    footer = "Total,,3\nExported on Monday,,\n"
    result = dock.read(CLEAN + footer, COLUMNS)
    assert (result.good, list(result.rejected), result.notes) == (ROWS, [4, 5], [])
    for column in ({"item_id": "integer"}, {"name": ("text", {"when_empty": "reject"})}):
        result = dock.read(CLEAN + footer, COLUMNS | column)
        assert (list(result.rejected), result.notes) == ([5], ["skipped line 4, which is a totals row"])


def test_a_file_with_no_header_may_lack_its_last_optional_columns(dock):
    keys = {"source": {"header": list(COLUMNS)}}
    columns = COLUMNS | {"n": ("integer", {"optional": True})}
    assert dock.read("1,a\n2,\n", columns, **keys).good == [("1", "a", None), ("2", None, None)]
    assert list(dock.read("1,a\n2,b,2\n3,c\n", columns, **keys).rejected) == [1, 3]


def test_a_zip_is_the_one_file_that_it_holds(dock):
    def zipped(*names):
        with zipfile.ZipFile(dock.path("a.ZIP"), "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, CLEAN)
        return dock.stage(dock.feed(COLUMNS))

    assert zipped("export/", "export/items.csv", "__MACOSX/export/._items.csv").good == ROWS
    assert "it holds 2 files" in zipped("a.csv", "b.csv").refusal
    assert "cannot be read" in dock.read(CLEAN, COLUMNS, name="a.ZIP").refusal


def test_blank_lines_are_counted_and_not_visited(dock):
    result = dock.read(CLEAN + "\n" * 200_000 + ",,\r\n" * 100_000 + "3,c,3\n", COLUMNS)
    assert result["_line"] == [2, 3, 300_004]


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
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read"),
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


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", " é ", "", '"b,c"', '""', '"d""e"', '"', "%d", "\\N"]),
            min_size=2,
            max_size=4,
        ),
        max_size=30,
    ),
    st.sampled_from(", ;\t%§\\"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@example(rows=[["\\N", "a", "a"]] * 30, mark="\\", line_end="\n")
def test_a_line_that_is_copied_reads_as_one_that_is_rewritten(dock, monkeypatch, rows, mark, line_end):
    content = "".join(mark.join(row) + line_end for row in [["a", "b", "c"], *rows])
    columns, source = dict.fromkeys("abc", "text"), {"delimiter": mark, "escape": "none"}
    copied = dock.read(content, columns, source=source, filter="false")
    with monkeypatch.context() as patch:
        patch.setattr(delimited._Splitter, "_regular", lambda *_: re.compile(""))
        assert dock.read(content, columns, source=source, filter="false") == copied
