"""Which of a source's columns name the rows of another."""

from collections.abc import Iterator
from dataclasses import dataclass

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.drafting.keys import Key
from lateetl_assets.model.types import INTEGER, TEXT
from lateetl_assets.warehouse.sql import Sql, sql, template

# Where the names give no hint, only this share of a column's rows, or of its values, may be orphans.
_MOST_MISSING = 0.2
# So few keys may all be late. If more are all missing, they are keys of another kind.
_FEW_KEYS = 20


@dataclass(frozen=True)
class Match:
    """A column whose values are the keys of another source."""

    column: Column
    target: Profile
    is_named_for_it: bool
    filled: int
    orphans: int
    missing_keys: int


def find_matches(source: Profile, keys: dict[Profile, Key]) -> Iterator[Match]:
    targets = [(target, key[0]) for target, key in keys.items() if len(key) == 1]

    def rank(match: Match) -> tuple[bool, bool, int, int]:
        is_hinted = names.hints_at(match.column.name, match.target.entity)
        return match.is_named_for_it, is_hinted, -match.orphans, len(match.target.entity)

    for column in source.columns:
        may_refer = column.type in (TEXT, INTEGER) and column.filled and (column,) != keys[source]
        if may_refer and (matches := [match for each in targets if (match := _match(source, column, *each))]):
            best = max(matches, key=rank)
            if best.target is not source:
                yield best


def _match(source: Profile, column: Column, target: Profile, key: Column) -> Match | None:
    key_name = target.bare(key)
    has_same_name = (
        source.bare(column) == key_name and bool(names.without_id(key_name)) and key_name != "name"
    )
    is_named = has_same_name or names.names_entity(column.name, target.entity)
    is_number = INTEGER in (column.type, key.type)
    # Small whole numbers are found in every table that counts from one.
    if (
        not is_named
        and is_number
        and not (names.may_refer(column.name) and names.hints_at(column.name, target.entity))
    ):
        return None
    [(filled, keys, orphans, missing_keys)] = source.space.rows(
        template("drafting/orphans", named=_values(source, column), known=_values(target, key))
    )
    if is_named:
        is_match = orphans < filled or (keys < _FEW_KEYS and (has_same_name or names.is_id(column.name)))
    elif is_number:
        is_match = orphans / filled <= _MOST_MISSING
    else:
        is_match = keys - missing_keys > 1 and min(orphans / filled, missing_keys / keys) <= _MOST_MISSING
    return Match(column, target, is_named, filled, orphans, missing_keys) if is_match else None


def _values(source: Profile, column: Column) -> Sql:
    # A load reads 7.0 as the whole number 7.
    written = r"regexp_replace($value, '\.0\z', '')" if column.type == INTEGER else "$value"
    return sql(
        "SELECT $value AS value FROM $rows", value=sql(written, value=source.value(column)), rows=source.rows
    )
