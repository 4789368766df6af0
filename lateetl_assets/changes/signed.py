"""A table's changes as signed rows. Those up to a change key add up to the table as it then stood."""

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.replaced import Past
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, template, text

_OF_VERSIONS = "CASE WHEN is_inferred THEN 'inferred' WHEN is_deleted THEN 'deleted' ELSE 'new' END"


def changes_view(table: StarTable, opening_key: int) -> Sql:
    """Where the table has a column with the name of one of ours, ours starts with an underscore."""
    columns = Past.of(table).public_columns
    taken = {name.lower() for name in columns}
    ours: dict[str, Value] = {
        "change_sign": "_sign",
        "change_cause": "_change_cause",
        "change_key": "_change_key",
    }
    named = {f"_{name}" if name in taken else name: value for name, value in ours.items()}
    return select(columns | named, with_causes(table, 0, opening_key))


def with_causes(table: StarTable, key: int, opening_key: int) -> Sql:
    """The stored columns, `_sign`, `_change_key` and `_change_cause` of the changes after a key."""
    past = Past.of(table)
    return template(
        "changes/with_causes",
        signed=_signed(past, key, opening_key),
        audit=AUDIT,
        replaced=past.replaced,
        identity=past.identity,
        successor=past.successor,
        stamp=past.stamp,
        opening_key=opening_key,
        first_cause=text("new") if isinstance(table, FactTable) else sql(_OF_VERSIONS),
    )


def _signed(past: Past, key: int, opening_key: int) -> Sql:
    return template(
        "changes/signed",
        present=past.public(past.present),
        replaced=past.public(past.replaced),
        column=past.table.columns,
        stamp=past.stamp,
        stride=KEYS_PER_EXECUTION,
        opening_key=opening_key,
        first_key=key - key % KEYS_PER_EXECUTION + KEYS_PER_EXECUTION if key >= opening_key else 0,
    )
