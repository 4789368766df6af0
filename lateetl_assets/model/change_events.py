"""What the envelope of a change event gives a table, in columns that the user need not declare."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from sqlglot import exp

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.declarations import Dimension, Fact, Model
from lateetl_assets.model.expression import parse_expression
from lateetl_assets.model.feed import FeedField, name_in
from lateetl_assets.model.merge import partial_fields
from lateetl_assets.model.types import BOOLEAN, MAX_PRECISION, TEXT, TIMESTAMP, ColumnType


def _field(name: str, kind: ColumnType) -> FeedField:
    return FeedField(f"_{name}", kind, f"debezium.{name}", optional=True, identifies=True)


DELETED = _field("deleted", BOOLEAN)
# A deletion with no key. It ends all that came before it in the log.
TRUNCATED = _field("truncated", BOOLEAN)
# One number that rises along the database's log.
LOG_POSITION = _field("log_position", ColumnType("decimal", MAX_PRECISION))
CHANGED_AT = _field("changed_at", TIMESTAMP)
ENVELOPE = (DELETED, TRUNCATED, LOG_POSITION, CHANGED_AT)

_T = TypeVar("_T", bound=Dimension | Fact)


def reads_events(model: Model, source_name: str | None) -> bool:
    return source_name in model.sources and model.sources[source_name].format == "debezium"


def following_the_log(
    table: _T, fields: Sequence[FeedField], whole: Collection[str | None]
) -> tuple[_T, tuple[FeedField, ...]]:
    """The declaration with the envelope's deletions and order written into it, and its fields with more.

    Every event must give the fields that are `whole`.
    """
    for key in ("version_at", "snapshot", "replace_by", "append_only"):
        if getattr(table, key, None):
            raise Mistake(f"change events say what replaces what, so their table takes no {key}", key)
    said: dict[str, object] = {"deleted": DELETED.name, "version_at": (LOG_POSITION.name,)}
    envelope = [_deleted(table.deleted), TRUNCATED, LOG_POSITION]
    if isinstance(table, Dimension):
        said["effective_at"] = table.effective_at or CHANGED_AT.name
        envelope.append(CHANGED_AT)
    if not (table.partial or (isinstance(table, Fact) and table.clash_with_partial)):
        merging = partial_fields(fields, [*whole, *_never_large(fields)], ())
        # An event names all its columns, so one that it does not is a mistake, as in any file.
        fields = [
            *(replace(field, may_lack=each.may_lack) for field, each in zip(fields, merging, strict=False)),
            *merging[len(fields) :],
        ]
        said["partial"] = any(field.may_lack for field in fields)
    return cast(_T, table.model_copy(update=said)), (*fields, *envelope)


def _deleted(flag: str | None) -> FeedField:
    """A table may also mark rows as deleted, and keep them."""
    if not flag:
        return DELETED
    hard, soft = (exp.column(name, quoted=True).sql() for name in (str(DELETED.header), flag))
    return replace(DELETED, header=None, derive=f"CAST({hard} AS BOOLEAN) OR coalesce({soft}, FALSE)")


def _never_large(fields: Sequence[FeedField]) -> list[str]:
    """PostgreSQL omits a large value from an update that keeps it. It is text, or a formula's input."""
    small = [each.name for each in fields if each.type != TEXT and not each.derive]

    def reads_only_small(field: FeedField) -> bool:
        inputs = parse_expression(field.derive).find_all(exp.Column) if field.derive else ()
        return bool(field.derive) and all(name_in(each) in small for each in inputs)

    return [*small, *(each.name for each in fields if reads_only_small(each))]
