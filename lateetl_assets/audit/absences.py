"""Which editions of its series a row stood in.

A row is stored once, under the first delivery that had it. It stands in every later edition too, on the
same line, unless one of these two tables says otherwise. So each edition can be put together again.
"""

from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, table_columns
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, sql, text

# An absence holds from the edition that noted it until the one that ended it.
ABSENCES = "lateetl_gone"
ABSENCE_COLUMNS = table_columns(
    table_name=TEXT,
    datafeed_key=INTEGER,
    _line=INTEGER,
    # The first edition that lacked the row.
    successor_key=INTEGER,
    noted_key=INTEGER,
    ended_key=INTEGER,
    # Nothing took its place, so `when_gone` applies.
    is_gone=BOOLEAN,
    # It was the beginning of a row, in a file that was still being written.
    is_torn=BOOLEAN,
)
# Runs of repeated rows that stood on other lines, or in a partial edition.
REPEATS = "lateetl_repeats"
REPEAT_COLUMNS = table_columns(
    table_name=TEXT,
    datafeed_key=INTEGER,
    _line=INTEGER,
    first_key=INTEGER,
    first_line=INTEGER,
    length=INTEGER,
)


def absences(table: StarTable) -> Sql:
    """The rows that the last edition of their series lacks."""
    return where(ABSENCES, "table_name = $name AND ended_key IS NULL", name=text(table.name))


def absences_that_matter(table: StarTable) -> Sql:
    """Those on which a row's state depends. A row that `is_withdrawn` is out of force."""
    removing = [feed.source_name for feed in table.feeds if table.removes_gone_rows(feed)]
    is_removed = sql(
        "datafeed_key IN (SELECT datafeed_key FROM lateetl_receipts WHERE table_name = $name AND $removes)",
        name=text(table.name),
        removes=is_in("source", removing),
    )
    is_withdrawn = sql(
        "$by_file OR is_torn OR (is_gone AND $is_removed)",
        by_file=table.is_replaced_by_file,
        is_removed=is_removed if 0 < len(removing) < len(table.feeds) else bool(removing),
    )
    return sql(
        "SELECT datafeed_key, _line, $is_withdrawn AS is_withdrawn FROM $absences AS absence "
        "WHERE $is_withdrawn OR $gathers",
        is_withdrawn=is_withdrawn,
        absences=absences(table),
        gathers=bool(table.gathered),
    )
