from datetime import date, datetime
from decimal import Decimal
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904


@pytest.fixture
def book():
    return openpyxl.Workbook()


def read(dock, book, rows, columns, **keys):
    for row in rows:
        book.active.append(row)
    book.save(dock.path("a.XLSX"))
    return dock.stage(dock.feed(columns, **keys))


def test_a_table_among_titles_and_totals(dock, book):
    rows = [[], [None, "Sales"], [], [None, "ID", "Sold at", "Amount"]]
    rows += [[None, 1001.0, datetime(2024, 3, 1, 8, 30), 0.1 + 0.2], [None, "007", 45352.5, "1.5"]]
    rows += [[], [None, "Total", None, 1.8]]
    result = read(
        dock,
        book,
        rows,
        {"id": "text", "sold_at": ("timestamp", {"when_empty": "reject"}), "amount": "decimal(6,2)"},
    )
    assert result.good == [
        ("1001", datetime(2024, 3, 1, 8, 30), Decimal("0.3")),
        ("007", datetime(2024, 3, 1, 12), Decimal("1.5")),
    ]
    assert result["_line"] == [5, 6]
    assert result.notes == [
        "skipped the titles above the header on line 4",
        "skipped line 8, which is a totals row",
    ]


def test_a_header_that_comes_though_the_model_gives_one_is_no_row(dock, book):
    rows, source = [[], ["ID", "Name"], ["a", "Ann"]], {"header": ["id", "name"]}
    assert read(dock, book, rows, {"id": "text", "name": "text"}, source=source).good == [("a", "Ann")]


def test_a_number_cell_has_no_spelling(dock, book):
    assert read(dock, book, [["x"], [1.234], ["5,5"], ["1.234"]], {"x": "double"})["x"] == [1.234, 5.5, 1234]


def test_a_code_keeps_the_zeros_that_its_format_shows(dock, book):
    book.active["B2"], book.active["B3"], book.active["B4"] = "zip", 501, 501
    book.active["B3"].number_format = "00000"
    assert read(dock, book, [], {"zip": "text"})["zip"] == ["00501", "501"]


def test_errors_and_cut_numbers_are_rejected(dock, book):
    rows = [["x"], ["#DIV/0!"], [1234567890123450000], [123456789012345], ["#N/A"]]
    result = read(dock, book, rows, {"x": "integer"})
    assert (result.good, list(result.rejected)) == ([(123456789012345,), (None,)], [2, 3])


def test_a_workbook_that_counts_from_1904(dock, book):
    book.epoch = CALENDAR_MAC_1904
    result = read(dock, book, [["x"], [date(2024, 3, 1)], [43890]], {"x": "date"})
    assert result["x"] == [date(2024, 3, 1)] * 2


def test_a_fallback_column_counts_from_1904_too(dock, book):
    book.epoch = CALENDAR_MAC_1904
    columns = {"x": ("date", {"fallback_header": "sent"})}
    assert read(dock, book, [["x", "sent"], [None, 43890]], columns)["x"] == [date(2024, 3, 1)]


def test_the_leap_day_that_only_excel_has_is_rejected(dock, book):
    for row in (["at", "n"], [59, 60], [60, 60], [60.5, 60], [61, 60], [600, 60]):
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = "yyyy-mm-dd hh:mm"
    result = read(dock, book, [], {"at": "timestamp", "n": "integer"})
    assert result.good == [(datetime(*day), 60) for day in [(1900, 2, 28), (1900, 3, 1), (1901, 8, 22)]]
    assert result.rejected == {
        3: "at: '1900-02-29' is not a time",
        4: "at: '1900-02-29 12:00:00' is not a time",
    }


def test_a_formula_with_no_result_is_refused_only_where_it_is_read(dock, book):
    assert read(dock, book, [["a", "b"], [1, "=A2*2"]], {"a": "integer"}).good == [(1,)]
    assert "B2 was never calculated" in read(dock, book, [], {"b": "integer"}).refusal


def test_the_sheet_is_the_one_with_the_columns(dock, book):
    book.create_sheet("March").append(["x"])
    book["March"].append([3])
    assert read(dock, book, [["Read me"]], {"x": "integer"}).good == [(3,)]
    book.create_sheet("April").append(["x"])
    assert "'March', 'April' could each be meant" in read(dock, book, [], {"x": "integer"}).refusal
    assert read(dock, book, [], {"x": "integer"}, source={"sheet": "march"}).good == [(3,)]
    assert "Did you mean March" in read(dock, book, [], {"x": "integer"}, source={"sheet": "Marsh"}).refusal


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_read(dock, book):
    book.active["A1"], book.active["XFD100000"] = "x", 1
    assert "100,000 rows by 16,384 columns" in read(dock, book, [], {"x": "text"}).refusal


def test_an_empty_cell_far_away_is_no_matter(dock, book):
    book.active["A1"], book.active["A2"], book.active["XFD100000"].number_format = "x", 1, "0.0"
    assert read(dock, book, [], {"x": "integer"}).good == [(1,)]


def test_a_file_that_is_no_workbook(dock):
    assert "cannot be read as a workbook" in dock.read("x\n1\n", {"x": "text"}, name="a.xls").refusal


def test_a_serial_date_is_one_in_a_replay_too(dock, book):
    first = read(dock, book, [["day", "n"], [45364, "many"]], {"day": "date", "n": "integer"})
    again = dock.replay(first, dock.feed({"day": "date"}), path="s/a.XLSX")
    assert again.good == [(date(2024, 3, 13),)]


def test_a_formula_whose_result_is_empty_text_was_calculated(dock, book):
    read(dock, book, [["a", "b"], [1, '=""']], {"a": "integer"})
    with ZipFile(dock.path("a.XLSX")) as saved:
        parts = {name: saved.read(name) for name in saved.namelist()}
    with ZipFile(dock.path("a.XLSX"), "w") as calculated:
        for name, part in parts.items():
            calculated.writestr(name, part.replace(b'<c r="B2">', b'<c r="B2" t="str">'))
    assert dock.stage(dock.feed({"a": "integer", "b": "text"})).good == [(1, None)]


def test_a_sheets_typed_cells_do_not_unsettle_a_text_file_of_its_shape(dock, book):
    dock.put("b.tsv", "x\ty\n1.234\t1\n2,5\t1\n")
    assert read(dock, book, [["x", "y"], [1.234, 1]], {"x": "double", "y": "text"})["x"] == [1.234, 1234, 2.5]


def test_rows_of_another_sheet_do_not_join_the_stored_ones_without_consent(project, book):
    model = "{sources: {c: {sheet: %s}}, dimensions: {c: {source: c, key: [k], columns: {k: integer}}}}"
    for name, key in (("Plan", 1), ("Actual", 2)):
        sheet = book.create_sheet(name)
        sheet.append(["k"])
        sheet.append([key])
    (project.folder / "landing/c").mkdir(parents=True)
    book.save(project.folder / "landing/c/a.xlsx")
    project.model(model % "Plan")
    project.run("load")
    project.model(model % "Actual")
    assert "are those of the sheet 'Plan'" in project.run("load", 2)
    project.run("migrate --drop c")
    project.run("load")
    assert project.rows("SELECT k FROM dim_c WHERE c_key > 0") == [(2,)]
