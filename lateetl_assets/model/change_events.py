"""What the envelope of a change event gives a table, in columns that the user need not declare."""

from dataclasses import replace
from typing import TypeVar

from sqlglot import exp

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.declarations import Dimension, Fact, Model
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.types import BOOLEAN, MAX_PRECISION, TIMESTAMP, ColumnType


def _field(name: str, kind: ColumnType) -> FeedField:
    return FeedField(f"_{name}", kind, f"debezium.{name}", optional=True, identifies=True)


DELETED = _field("deleted", BOOLEAN)
# A deletion with no key. It ends all that came before it in the log.
TRUNCATED = _field("truncated", BOOLEAN)
# One number that rises along the database's log.
LOG_POSITION = _field("log_position", ColumnType("decimal", MAX_PRECISION))
CHANGED_AT = _field("changed_at", TIMESTAMP)
ENVELOPE = (DELETED, TRUNCATED, LOG_POSITION, CHANGED_AT)

_T = TypeVar("_T", Dimension, Fact)


def reads_events(model: Model, source_name: str | None) -> bool:
    return source_name in model.sources and model.sources[source_name].format == "debezium"


def following_the_log(table: _T) -> tuple[_T, tuple[FeedField, ...]]:
    """The declaration with the envelope's deletions and order written into it, and the fields for those."""
    for key in ("version_at", "snapshot", "replace_by", "append_only"):
        if getattr(table, key, None):
            raise Mistake(f"change events say what replaces what, so their table takes no {key}", key)
    deleted = DELETED
    if table.deleted:
        hard, soft = (exp.column(name, quoted=True).sql() for name in (str(DELETED.header), table.deleted))
        deleted = replace(DELETED, header=None, derive=f"CAST({hard} AS BOOLEAN) OR coalesce({soft}, FALSE)")
    said = {"deleted": DELETED.name, "version_at": (LOG_POSITION.name,)}
    if isinstance(table, Fact):
        return table.model_copy(update=said), (deleted, TRUNCATED, LOG_POSITION)
    dated = {"effective_at": table.effective_at or CHANGED_AT.name}
    return table.model_copy(update=said | dated), (deleted, TRUNCATED, LOG_POSITION, CHANGED_AT)
