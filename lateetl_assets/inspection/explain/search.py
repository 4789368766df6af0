"""Finds the grains or members that a user asks about, and gathers their stories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.errors import UsageError
from lateetl_assets.facts.stored import recall
from lateetl_assets.inspection.explain.fact import fact_story, row_grain
from lateetl_assets.inspection.explain.key import how_to_ask, typed_key
from lateetl_assets.inspection.explain.member import member_story
from lateetl_assets.inspection.explain.reading import (
    Found,
    Key,
    Reader,
    by_name,
    having,
    origin,
    set_aside_story,
)
from lateetl_assets.inspection.explain.story import Explanation, Story
from lateetl_assets.inspection.explain.words import listed
from lateetl_assets.inspection.status import behind, model_changed
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, sql

MOST_STORIES = 10


def explain(
    warehouse: Warehouse,
    table: str,
    key: Sequence[object] | Mapping[str, object] = (),
    *,
    file: str | None = None,
    line: int | None = None,
    now: datetime | None = None,
) -> Explanation:
    """Explain what has this grain or key, or part of it, or stands on this line of this file."""
    applied = applied_star(warehouse)
    loaded = applied if applied and table in applied.tables else None
    [chosen] = choose_tables(loaded or warehouse.star, [table])
    wanted = typed_key(chosen, [key] if isinstance(key, str) else key)
    if not (wanted or file) or (line and not file):
        raise UsageError(how_to_ask(chosen))
    if loaded is None:
        return Explanation(notes=[f"Nothing has been loaded into {table} yet. Run `lateetl load`."])
    reader = Reader(replace(warehouse, star=loaded), now or utc_now())
    result = _gather(reader, chosen, wanted, _place(reader, file, line) if file else None)
    if not result.stories:
        result.notes += _nothing_found(chosen, wanted, file, line)
    result.notes += _standing(warehouse, chosen, has_stories=bool(result.stories))
    return result


def _nothing_found(table: StarTable, wanted: Key, file: str | None, line: int | None) -> Iterator[str]:
    asked = [listed(by_name(wanted)), file, f"line {line}" if line else None]
    yield f"{table.name} has no row with {', '.join(filter(None, asked))}."
    if file:
        yield "A row that only repeats an earlier delivery of its file, or the prior snapshot, is not stored."


def _place(reader: Reader, file: str, line: int | None) -> Sql:
    """A file goes by its path under the landing folder, by any tail of that, or by a longer path."""
    tail = "/" + file.replace("\\", "/")
    paths = reader.warehouse.engine.rows(sql("SELECT datafeed_key, '/' || path FROM $table", table=DATAFEED))
    keys = [key for key, path in paths if path.endswith(tail) or tail.endswith(path)]
    return sql("$is_file AND _line = coalesce($line, _line)", is_file=is_in("datafeed_key", keys), line=line)


def _gather(reader: Reader, table: StarTable, wanted: Key, place: Sql | None) -> Explanation:
    keys = _keys(reader, table, wanted, place)
    stories = [
        fact_story(reader, table, key) if isinstance(table, FactTable) else member_story(reader, table, key)
        for key in keys[:MOST_STORIES]
    ]
    stories = [story for story in stories if story.rows or story.versions or story.notes]
    told = {row.origin for story in stories for row in story.rows}
    untyped = reader.set_aside(table, place) if place else reader.set_aside_with(table, wanted)
    strays = [row for row in untyped if origin(row) not in told] if len(keys) <= MOST_STORIES else []
    stories += [_stray_story(table, row) for row in strays]
    has_more = max(len(keys), len(stories)) > MOST_STORIES
    more = f"More than {MOST_STORIES} match. Give the whole key, or a line, to see another."
    return Explanation(stories[:MOST_STORIES], [more] * has_more)


def _keys(reader: Reader, table: StarTable, wanted: Key, place: Sql | None) -> list[Key]:
    """The grains or members that have a matching row."""
    if isinstance(table, DimensionTable):
        if len(wanted) == len(table.key) and place is None:
            # Facts may be waiting for a member that the dimension has never heard of.
            return [{column: wanted[column] for column in table.key}]
        rows: Value = table.records if place else table.table
        return _distinct(reader, _at(having(rows, wanted), place), table.key)
    needs_members = any(column.name in table.recoverable for column in wanted)
    rows = recall(table, table.rows) if needs_members else table.rows
    return _distinct(reader, _at(having(rows, wanted), place), row_grain(table))


def _at(rows: Sql, place: Sql | None) -> Sql:
    return where(rows, "$place", place=place) if place else rows


def _distinct(reader: Reader, rows: Sql, columns: Columns) -> list[Key]:
    query = "SELECT min($part) FROM $rows AS found GROUP BY $compared ORDER BY $compared LIMIT $limit"
    found = reader.warehouse.engine.rows(
        sql(query, part=columns, compared=comparable(columns), rows=rows, limit=MOST_STORIES + 1)
    )
    return [dict(zip(columns, row, strict=True)) for row in found]


def _stray_story(table: StarTable, row: Found) -> Story:
    story = set_aside_story(row)
    return Story(table.name, {}, f"{table.name} from {story.origin} was {story.state}.", [story])


def _standing(warehouse: Warehouse, table: StarTable, *, has_stories: bool) -> list[str]:
    notes = [f"{path} was refused: {why}" for path, why in warehouse.state.of(table.name).refusals.items()]
    if lagging := behind(table, warehouse.state):
        notes.append(f"{table.name} is behind {', '.join(lagging)}, so its next load may change this.")
    if model_changed(warehouse):
        notes.append("The model has changed since the last load. This is told by the model of that load.")
    if has_stories and {warehouse.star.model.timezone, *(feed.timezone for feed in table.feeds)} != {"UTC"}:
        notes.append("Times are in UTC.")
    return notes
