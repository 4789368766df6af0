"""Checks that dimensions and facts share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from lateetl_assets.model.base import Mistake, choices
from lateetl_assets.model.column import Column
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.types import NUMBER_KINDS, TIME_KINDS, ColumnType

T = TypeVar("T")


@contextmanager
def within(*place: str | int) -> Iterator[None]:
    """Say where in the model the mistakes raised inside were made."""
    try:
        yield
    except Mistake as mistake:
        mistake.place = (*place, *mistake.place)
        raise


def declared(name: str, among: Mapping[str, T], what: str, *place: str | int) -> T:
    if name not in among:
        raise Mistake(f"{name!r} is not a declared {what}. {choices(name, among)}", *place)
    return among[name]


def check_kind(name: str | None, columns: Mapping[str, Column], kinds: tuple[str, ...], *place: str) -> None:
    if name is not None and (found := declared(name, columns, "column", *place).type).kind not in kinds:
        raise Mistake(f"{name!r} is {found}. Valid here: {', '.join(kinds)}", *place)


def check_versions(names: tuple[str, ...], columns: Mapping[str, Column]) -> None:
    """Text alone would put version 10 before 9. With other columns it is a name, such as a log file's."""
    for name in names:
        check_kind(name, columns, (*TIME_KINDS, *NUMBER_KINDS, *["text"] * (len(names) > 1)), "version_at")


def key_types(names: tuple[str, ...], dimension: DimensionTable) -> dict[str, ColumnType]:
    """The types that a reference's key columns take from the dimension."""
    if len(names) != len(dimension.key):
        wanted = ", ".join(dimension.declared.key)
        raise Mistake(f"the key has {len(names)} columns, but that of {dimension.name} is [{wanted}]", "key")
    return {name: part.type for name, part in zip(names, dimension.key, strict=True)}


def check_same_type(name: str, found: ColumnType, wanted: ColumnType) -> None:
    if found != wanted:
        raise Mistake(f"{name!r} is {found}, but the key that it refers to is {wanted}", "key")


def check_names_are_free(names: Iterable[str], all_columns: Iterable[str]) -> None:
    """Refuse a user's column that clashes with one of the loader's, or with another in a different case."""
    taken = [name.lower() for name in all_columns]
    for name in names:
        if name.startswith("_") or not name.strip() or taken.count(name.lower()) > 1:
            example = f"source_{name.strip('_')}: {{type: ..., from: {name}}}"
            message = f"the name {name!r} is taken, or starts with _. Rename it and use from, as in {example}"
            raise Mistake(message, "columns", name)
    if clash := next((name for name in taken if taken.count(name) > 1), None):
        raise Mistake(f"two columns would be named {clash!r}. Rename the reference or date behind one")
