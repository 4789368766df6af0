"""What an expectation must see at once, and the columns that it sees.

A verdict depends only on the row's own delivery, and never on how rows were cut into chunks or loads.
"""

import json
from enum import Enum, auto

from lateetl_assets.errors import ModelError
from lateetl_assets.model.base import choices
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.quality import Expectation
from lateetl_assets.model.types import DOUBLE, TEXT, TableColumn

VALUE_COLUMNS = {
    "value_name": TableColumn("_name", TEXT),
    "value_text": TableColumn("_value", TEXT),
    "value_number": TableColumn("_number", DOUBLE),
}

_BY_ROW = {
    *(
        f"expect_column_values_to_{what}"
        for what in (
            *("be_between", "be_in_set", "not_be_in_set", "be_null", "not_be_null"),
            *("match_regex", "match_regex_list", "not_match_regex", "not_match_regex_list"),
            *("be_dateutil_parseable", "be_json_parseable", "match_json_schema", "match_strftime_format"),
        )
    ),
    "expect_column_value_lengths_to_be_between",
    "expect_column_value_lengths_to_equal",
    "expect_column_pair_values_a_to_be_greater_than_b",
    "expect_column_pair_values_to_be_equal",
    "expect_column_pair_values_to_be_in_set",
    "expect_multicolumn_sum_to_equal",
    "expect_multicolumn_values_to_be_equal",
    "expect_select_column_values_to_be_unique_within_record",
}
_BY_EQUAL_VALUES = {"expect_column_values_to_be_unique", "expect_compound_columns_to_be_unique"}


class Scope(Enum):
    ROW = auto()
    # The rows of a delivery that have the same values.
    EQUAL_VALUES = auto()
    # Means, counts, order, z-scores, and whatever else is not known to need less.
    DELIVERY = auto()

    @classmethod
    def of(cls, expectation: Expectation) -> "Scope":
        if expectation.type in _BY_ROW:
            return cls.ROW
        return cls.EQUAL_VALUES if expectation.type in _BY_EQUAL_VALUES else cls.DELIVERY


def subjects(expectation: Expectation) -> list[str]:
    """The columns that an expectation is about. One about the table's shape has none."""
    if expectation.type == "expect_column_to_exist":
        return []
    kwargs = expectation.kwargs
    single = [kwargs[key] for key in ("column", "column_A", "column_B") if key in kwargs]
    is_of_table = str(expectation.type).startswith("expect_table_")
    listed = () if is_of_table else kwargs.get("column_list") or ()
    return [str(name) for name in (*single, *listed)]


def columns_seen(expectation: Expectation, feed: Feed) -> dict[str, TableColumn]:
    """The staged column behind each name. A suite that was written for the file may use its headers."""
    own = _by_declared_name(feed)
    by_header = {f.header: TableColumn(f.name, f.type) for f in feed.fields if f.header and not f.split}
    known = by_header | own | (VALUE_COLUMNS if feed.values else {})
    for name in (named := subjects(expectation)):
        if name not in known:
            problem = f"{expectation.type} names {name!r}, which is not a column of {feed.table}"
            raise ModelError(f"{problem}. {choices(name, known)}")
    if expectation.type == "expect_column_to_exist":
        name = str(expectation.kwargs.get("column"))
        return own | {name: known[name]} if name in known else own
    if not named and not str(expectation.type).startswith("expect_table_row_count"):
        return own
    condition = json.dumps(expectation.kwargs.get("row_condition", ""), ensure_ascii=False)
    return {name: column for name, column in known.items() if name in named or name in condition}


def _by_declared_name(feed: Feed) -> dict[str, TableColumn]:
    columns = (TableColumn(field.name, field.type) for field in feed.fields)
    return {each.declared_name: each for each in columns if each.is_declared}
