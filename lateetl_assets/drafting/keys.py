"""What identifies a source's rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.model.types import INTEGER, TEXT
from lateetl_assets.warehouse.sql import sql, template

Key = tuple[Column, ...]

_MOST_PARTS = 4
_MOST_CANDIDATES = 6
# If chance alone would give this many pairs of equal rows, it gives none about once in a thousand times.
_TELLING_PAIRS = 7


def find_key(source: Profile, others: Sequence[Profile]) -> Key:
    """Being unique is not enough: a column that is so by chance would lose rows later."""
    usable = [each for each in source.columns if each.type in (TEXT, INTEGER) and source.is_complete(each)]
    own = [each for each in usable if is_own_id(each, source)]
    mentioned = {column.name for other in others for column in other.columns} - {"id", "uuid"}
    own.sort(key=lambda each: each.name not in mentioned)
    entities = {other.entity for other in others} - {source.entity}
    strangers = [each for each in usable if any(names.names_entity(each.name, other) for other in entities)]
    leading = [each for each in usable[:1] if each is source.columns[0]]
    version = [time] if (time := source.change_time) else []
    for column in own:
        # A later file may correct a row, or repeat it.
        if is_unique(source, [column, *version], within="datafeed_key"):
            return (column,)
    for column in (each for each in leading if each not in strangers):
        if _identifies(source, [column, *version * names.is_id(column.name)]):
            return (column,)
    for head in own + leading:
        for line in (each for each in usable if each is not head and names.is_line_number(each.name)):
            if is_unique(source, [head, line, *version], within="datafeed_key"):
                return head, line
    # Rows that only link others, such as an order and a product, have no time to tell two equal ones apart.
    linked = tuple(each for each in usable if each in strangers)
    likely = [linked[:size] for size in range(2, len(linked) + 1) if not source.own_time]
    if key := next((key for key in likely if _identifies(source, key)), ()):
        return key
    key = next((key for key in _beyond_chance(source) if _identifies(source, key)), ())
    # These files may lack a rare case, such as one manager of two teams. A wider key loses no row.
    ids = (each for each in usable if each in strangers or names.is_id(each.name))
    wider = {*key, *(each for each in ids if each in source.columns[:_MOST_CANDIDATES])}
    return tuple(each for each in source.columns if key and each in wider)


def unique_by_chance(source: Profile, candidates: Sequence[Column]) -> Key:
    """The fewest of these columns that tell the rows at hand apart, the first among them."""
    complete = [each for each in candidates if source.is_complete(each)][:_MOST_CANDIDATES]
    keys = ((complete[0], *more) for size in (1, 2) for more in combinations(complete[1:], size))
    return next((key for key in keys if is_unique(source, key)), ())


def is_unique(source: Profile, columns: Sequence[Column], *, within: str | None = None) -> bool:
    parts = [each.name for each in columns] + ([within] if within else [])
    # The 0 makes a tuple of even one column, so that each row counts as one value.
    return source.holds("count(*) = count(DISTINCT ($column, 0))", column=parts)


def overlap(source: Profile, columns: Sequence[Column]) -> float:
    """The share of these columns' values in one date's files that come again on the next date."""
    query = template("drafting/overlap", rows=source.rows, column=[each.name for each in columns])
    [(sent, repeated)] = source.space.rows(query)
    return float(repeated / sent) if sent else 0.0


def varies(source: Profile, key: Key, column: Column) -> bool:
    query = "SELECT 1 FROM $rows GROUP BY $key HAVING count(DISTINCT $column) > 1 LIMIT 1"
    parts = [each.name for each in key]
    return bool(source.space.rows(sql(query, rows=source.rows, key=parts, column=column.name)))


def _identifies(source: Profile, key: Sequence[Column]) -> bool:
    """Unique in all the files, or unique on each date and not used again for another event."""
    if len(source.found.dates) < 2 or not is_unique(source, key, within="_turn"):
        return is_unique(source, key)
    time = source.own_time
    return time is None or is_unique(source, key) or overlap(source, [*key, time]) >= 0.5


def _beyond_chance(source: Profile) -> Iterator[Key]:
    """The first columns, in those combinations that chance alone would not keep unique."""
    usable = [each for each in source.columns if each.type in (TEXT, INTEGER) or each.type.is_time]
    candidates = [each for each in usable if source.is_complete(each) and each is not source.change_time]
    chances = {each: _chance_of_match(source, each) for each in candidates[:_MOST_CANDIDATES]}
    turns = max(len(source.found.dates), 1)
    pairs = source.count * (source.count / turns - 1) / 2
    for size in range(2, _MOST_PARTS + 1):
        for key in combinations(chances, size):
            if pairs * prod(chances[each] for each in key) >= _TELLING_PAIRS:
                yield key


def _chance_of_match(source: Profile, column: Column) -> float:
    [(chance,)] = source.space.rows(
        template("drafting/chance_of_match", rows=source.rows, column=column.name)
    )
    return float(chance or 0)


def is_own_id(column: Column, source: Profile) -> bool:
    name = source.bare(column)
    stem, noun = names.without_id(name), source.entity.rpartition("_")[2]
    is_short_for_this = stem != name and len(stem) > 3 and noun.startswith(stem)
    is_for_this = stem.replace("_", "") == source.entity.replace("_", "")
    return (
        is_for_this
        or is_short_for_this
        or name in ("id", "uuid")
        or (not stem and column is source.columns[0])
    )
