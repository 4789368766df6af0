"""What identifies a source's rows, and which of its columns name the rows of another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.model.types import INTEGER, TEXT
from lateetl_assets.warehouse.sql import Sql, sql, template

Key = tuple[Column, ...]

# Where the names give no hint, only this share of a column's rows, or of its values, may be orphans.
_MOST_MISSING = 0.2
_MOST_PARTS = 3
_MOST_CANDIDATES = 6


@dataclass(frozen=True)
class Match:
    """A column whose values are the keys of another source."""

    column: Column
    target: Profile
    is_named_for_it: bool
    filled: int
    orphans: int
    missing_keys: int


def change_time(source: Profile) -> Column | None:
    times = (each for each in source.columns if each.type.is_time and source.is_complete(each))
    return next((each for each in times if names.is_change_time(each.name)), None)


def find_key(source: Profile, entities: set[str]) -> Key:
    """Being unique is not enough: a column that is so by chance would lose rows later. Names must agree."""
    usable = [each for each in source.columns if each.type in (TEXT, INTEGER) and source.is_complete(each)]
    own = [each for each in usable if _is_own_id(each, source)]
    leading = [each for each in usable[:1] if each is source.columns[0]]
    others = entities - {source.entity}
    strangers = [each for each in usable if any(names.names_entity(each.name, other) for other in others)]
    version = [time] if (time := change_time(source)) else []
    for column in own + [each for each in leading if each not in strangers]:
        # A later file may correct a row, or repeat it.
        if is_unique(source, [column, *version], within_file=column in own):
            return (column,)
    for head in own + leading:
        for line in (each for each in usable if each is not head and names.is_line_number(each.name)):
            if is_unique(source, [head, line, *version], within_file=True):
                return head, line
    return ()


def unique_by_chance(source: Profile, candidates: Sequence[Column]) -> Key:
    """The fewest of these columns that tell the rows at hand apart, the first among them."""
    complete = [each for each in candidates if source.is_complete(each)][:_MOST_CANDIDATES]
    keys = (
        (complete[0], *more) for size in range(1, _MOST_PARTS) for more in combinations(complete[1:], size)
    )
    return next((key for key in keys if is_unique(source, key)), ())


def is_unique(source: Profile, columns: Sequence[Column], *, within_file: bool = False) -> bool:
    # The 0 makes a tuple of even one column, so that each row counts as one value.
    query = "SELECT count(*) = count(DISTINCT ($column, 0)) FROM $rows"
    parts = [each.name for each in columns] + ["datafeed_key"] * within_file
    return source.space.rows(sql(query, column=parts, rows=source.rows)) == [(True,)]


def varies(source: Profile, key: Key, column: Column) -> bool:
    query = "SELECT 1 FROM $rows GROUP BY $key HAVING count(DISTINCT $column) > 1 LIMIT 1"
    parts = [each.name for each in key]
    return bool(source.space.rows(sql(query, rows=source.rows, key=parts, column=column.name)))


def find_matches(source: Profile, keys: dict[Profile, Key]) -> Iterator[Match]:
    targets = [(target, key[0]) for target, key in keys.items() if len(key) == 1 and target is not source]
    for column in source.columns:
        may_refer = column.type in (TEXT, INTEGER) and column.filled and (column,) != keys[source]
        if may_refer and (matches := [match for each in targets if (match := _match(source, column, *each))]):
            yield max(matches, key=lambda match: (match.is_named_for_it, -match.orphans))


def _is_own_id(column: Column, source: Profile) -> bool:
    stem = names.without_id(column.name)
    is_for_this = stem.replace("_", "") == source.entity.replace("_", "")
    return is_for_this or column.name in ("id", "uuid") or (not stem and column is source.columns[0])


def _match(source: Profile, column: Column, target: Profile, key: Column) -> Match | None:
    has_same_name = column.name == key.name and bool(names.without_id(key.name)) and key.name != "name"
    is_named = has_same_name or names.names_entity(column.name, target.entity)
    # Small whole numbers match every table that counts from one.
    if not is_named and INTEGER in (column.type, key.type):
        return None
    [(filled, keys, orphans, missing_keys)] = source.space.rows(
        template("drafting/orphans", named=_values(source, column), known=_values(target, key))
    )
    if is_named:
        is_match = orphans < filled or has_same_name or names.is_id(column.name)
    else:
        is_match = keys - missing_keys > 1 and min(orphans / filled, missing_keys / keys) <= _MOST_MISSING
    return Match(column, target, is_named, filled, orphans, missing_keys) if is_match else None


def _values(source: Profile, column: Column) -> Sql:
    # A load reads 7.0 as the whole number 7.
    written = r"regexp_replace($value, '\.0\z', '')" if column.type == INTEGER else "$value"
    return sql(
        "SELECT $value AS value FROM $rows", value=sql(written, value=source.value(column)), rows=source.rows
    )
