"""The columns that the loader adds to those of the model."""

from lateetl_assets.model.types import BOOLEAN, DOUBLE, INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns

Columns = tuple[TableColumn, ...]

# Where a row stands in its delivery. Sorted by these, rows are in delivery order.
POSITION = table_columns(datafeed_key=INTEGER, _line=INTEGER)
SOURCE = TableColumn("_source", TEXT)
# A partial fact's row waits for its event time, or for values on which its formulas work.
INCOMPLETE = TableColumn("_is_incomplete", BOOLEAN)
# The indicators that a partial row has only because of what it took from others.
TAKEN_FLAGS = TableColumn("_taken_flags", INTEGER)
VALUE_NAME = TableColumn("_name", TEXT, ignore_case=True)
VALUE_COLUMNS = (VALUE_NAME, *table_columns(_value=TEXT, _number=DOUBLE))
VALID_FROM = TableColumn("valid_from", TIMESTAMP)
VERSION_COLUMNS = table_columns(
    valid_from=TIMESTAMP,
    valid_to=TIMESTAMP,
    is_current=BOOLEAN,
    is_inferred=BOOLEAN,
    is_deleted=BOOLEAN,
    created_audit_key=INTEGER,
    updated_audit_key=INTEGER,
    source_datafeed_key=INTEGER,
)
FACT_BOOKKEEPING = table_columns(
    audit_key=INTEGER,
    created_audit_key=INTEGER,
    _received_at=TIMESTAMP,
    _state=TEXT,
    _reason=TEXT,
    _is_conflict=BOOLEAN,
    _is_held_back=BOOLEAN,
)


def suffixed(columns: Columns, suffix: str) -> Columns:
    return tuple(TableColumn(f"{column.name}{suffix}", column.type) for column in columns)


def keys_named(*names: str) -> Columns:
    return tuple(TableColumn(name, INTEGER) for name in names)
