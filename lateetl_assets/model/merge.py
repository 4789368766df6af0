"""`partial: true`: which columns a row may lack, and how they are filled from the rows before it.

Each such column is stored with a boolean beside it, which says that the row itself lacked it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import FROM_PATH
from lateetl_assets.model.expression import parse_expression
from lateetl_assets.model.feed import Feed, FeedField
from lateetl_assets.model.types import BOOLEAN, INTEGER

# The place of a row's source in `sources`. It orders rows of one version, so that their arrival does not.
SOURCE_RANK = FeedField("_source_rank", INTEGER, header=None, identifies=True)


def lacked(name: str) -> str:
    """The stored column that says that a row did not give this one."""
    return f"_{name}_lacked"


def awaited(name: str) -> str:
    """The working column that says that no row up to this one has given it."""
    return f"_{name}_awaited"


def partial_fields(
    fields: Sequence[FeedField], whole: Collection[str | None], sources: Collection[str]
) -> tuple[FeedField, ...]:
    """The fields of a partial table. Each row speaks for itself in those that identify it, or are `whole`."""
    lackable = [each for each in fields if not (each.identifies or each.name in whole)]
    for field in lackable:
        if field.type.is_time and field.default == FROM_PATH:
            message = "a row that lacks it keeps the value before, so it cannot take its path's date"
            raise Mistake(message, "columns", field.name, "default")
    return (
        *(replace(each, optional=True, may_lack=True) if each in lackable else each for each in fields),
        *(FeedField(lacked(each.name), BOOLEAN, header=None, lack_of=each.name) for each in lackable),
        *[SOURCE_RANK] * (len(sources) > 1),
    )


@dataclass(frozen=True)
class Formula:
    """A `derive` or the filter that reads declared columns only, and so can be applied to merged rows."""

    text: str
    # With the stored names of its columns.
    expression: exp.Expr
    inputs: tuple[FeedField, ...]

    @classmethod
    def of(cls, feed: Feed, text: str | None, user: str | None) -> "Formula | None":
        if not text:
            return None
        whole, inputs = exp.Paren(this=parse_expression(text)), []
        for reference in list(whole.find_all(exp.Column)):
            if (field := feed.field_meant(reference, user)) is None:
                return None
            reference.replace(exp.column(field.name, quoted=True))
            inputs.append(field)
        return cls(text, whole, tuple(inputs))


@dataclass(frozen=True)
class Merge:
    # Those that keep the value before. Each is as the first source that gives it reads it.
    kept: tuple[FeedField, ...]
    # Those that are derived again, each after its inputs.
    derived: tuple[tuple[FeedField, Formula], ...]
    filter: Formula | None
    # The flag that marks a deletion, and the columns that it is derived from.
    of_deletions: frozenset[str | None]
    # The zone of defaults, and of times that are put together from text.
    timezone: str

    @classmethod
    def of(cls, feeds: Sequence[Feed]) -> "Merge":
        kept, derived = [], {}
        for alike in zip(*(feed.fields for feed in feeds), strict=True):
            giving = [each for each in alike if each.header or each.derive] or [alike[0]]
            if not (field := giving[0]).may_lack:
                continue
            formulas = [Formula.of(feeds[0], each.derive, each.name) for each in giving]
            if not any(formulas):
                kept.append(field)
            elif formulas[0] and all(formulas):
                derived[field.name] = field, formulas[0]
            else:
                raise Mistake("it is derived, so no source can give it", "columns", field.name)
        needs = {name: [each.name for each in formula.inputs] for name, (_, formula) in derived.items()}
        try:
            in_order = [derived[name] for name in TopologicalSorter(needs).static_order() if name in derived]
        except CycleError as error:
            name = error.args[1][0]
            raise Mistake("it is derived from itself, through another column", "columns", name) from None
        condition = Formula.of(feeds[0], feeds[0].filter, None)
        of_deletions = {feeds[0].deleted}
        for field, _ in reversed(in_order):
            of_deletions.update(needs[field.name] if field.name in of_deletions else ())
        return cls(tuple(kept), tuple(in_order), condition, frozenset(of_deletions), feeds[0].timezone)

    @property
    def names(self) -> list[str]:
        """The columns that a row may lack."""
        return [field.name for field in (*self.kept, *(field for field, _ in self.derived))]
