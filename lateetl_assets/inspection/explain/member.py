"""The story of one member: its versions, the records behind them, and the rows that point to it or wait."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.dimensions.log_order import in_log_order
from lateetl_assets.dimensions.records import record_columns
from lateetl_assets.dimensions.time import BEGINNING, LATEST
from lateetl_assets.inspection.explain.aliases import aliases_of
from lateetl_assets.inspection.explain.reading import (
    LONGEST_STORY,
    Found,
    Key,
    Reader,
    begin_story,
    by_name,
    having,
    lacks_any,
    origin,
    set_aside_story,
)
from lateetl_assets.inspection.explain.story import RowStory, Story, Version, Wait
from lateetl_assets.inspection.explain.words import (
    duration,
    indicators,
    listed,
    moment,
    period,
    raised,
    shown,
    withdrawal,
)
from lateetl_assets.inspection.selections import links_to, through_bridge, visible_rows
from lateetl_assets.model.change_events import TRUNCATED
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.lookups import GroupLink
from lateetl_assets.model.merge import lacked
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import TableColumn
from lateetl_assets.operations.forgetting.subjects import forgotten_subjects
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, union_all
from lateetl_assets.words import counted

_LACKING = {
    "queued": "in the queue for {}",
    "discarded": "discarded for lack of {}",
    "active": "loaded without {}",
}


def member_story(reader: Reader, dimension: DimensionTable, key: Key) -> Story:
    typed = where(dimension.records, "_state NOT IN ('rejected', 'filtered')")
    stored = {"version": having(dimension.table, key), "record": having(typed, key)}
    if dimension.follows_a_log:
        stored["record"] = _as_logged(dimension, stored["record"])
    versions = reader.fetch(stored["version"], dimension.columns, last_by=["valid_from", "valid_to"])
    order: list[TableColumn | str] = ["_effective_at", *dimension.version_at]
    records = reader.placed(dimension, stored["record"], record_columns(dimension), last_by=order)
    named = by_name(key)
    story = Story(dimension.name, named, f"{dimension.name} {listed(named)} {_ending(versions, records)}.")
    for (noun, rows), told in zip(stored.items(), (versions, records), strict=True):
        if len(told) == LONGEST_STORY:
            story.notes.append(
                f"It has {counted(reader.count(rows), noun)}. These are the latest {len(told)}."
            )
    if _is_forgotten(reader, dimension, key):
        story.notes.append("It has been forgotten, so its values are blank, and any that come are blanked.")
    story.notes += aliases_of(reader, dimension, key)
    story.notes += _going_without(reader, dimension, key)
    uses = _uses(reader, dimension, [version[dimension.surrogate_key] for version in versions])
    story.versions = [
        _version(reader, dimension, each, uses[each[dimension.surrogate_key]]) for each in versions
    ]
    story.rows = [_record(reader, dimension, record, records, story.versions) for record in records]
    story.rows += map(set_aside_story, reader.set_aside_with(dimension, key))
    return story


def _as_logged(dimension: DimensionTable, records: Sql) -> Sql:
    """With the times at which they take effect, and the truncations that ended the member."""
    columns: dict[str, Value] = {each.name: each for each in record_columns(dimension)}
    parts = in_log_order(dimension, records), where(records, "_state <> 'kept'")
    return union_all(select(columns, each) for each in parts)


def _ending(versions: Sequence[Found], records: Sequence[Found]) -> str:
    current = next((version for version in versions if version["is_current"]), None)
    if current is None:
        if any(record["_state"] == "queued" for record in records):
            return "is waiting in the queue"
        return "has no record that makes it a member" if records else "has not arrived"
    if current["is_inferred"]:
        return "is inferred: it has been referred to, and has not arrived"
    return "is deleted" if current["is_deleted"] else "is a current member"


def _is_forgotten(reader: Reader, dimension: DimensionTable, key: Key) -> bool:
    def is_named(column: TableColumn, value: object) -> bool:
        fold = str.lower if column.ignore_case else str
        return column in key and fold(str(key[column])) == fold(str(value))

    found = forgotten_subjects(reader.warehouse.star, reader.warehouse.state)
    own = (each for each in found if each.dimension.name == dimension.name)
    return any(all(map(is_named, each.key, member)) for each in own for member in each.members)


def _links_to(reader: Reader, dimension: DimensionTable) -> list[tuple[FactTable, Link]]:
    links = links_to(reader.warehouse.star, dimension)
    return [(table, link) for table, link in links if isinstance(table, FactTable)]


def _label(fact: FactTable, link: Link) -> str:
    return fact.name if link.name == link.target.name else f"{fact.name} (as {link.name})"


def _going_without(reader: Reader, dimension: DimensionTable, key: Key) -> Iterator[str]:
    for fact, link in _links_to(reader, dimension):
        lacking = where(_naming(fact, link, key), "$missing", missing=link.missing)
        if not isinstance(link, GroupLink):
            lacking = where(lacking, "_state <> 'active' OR $key = -1", key=link.surrogate_key)
        query = (
            "SELECT _state, count(*), min(_received_at) FROM $rows AS lacking GROUP BY _state ORDER BY _state"
        )
        for state, count, since in reader.warehouse.engine.rows(sql(query, rows=lacking)):
            if state in _LACKING:
                plight = _LACKING[state].format("a member of its group" if link in fact.groups else "it")
                yield f"{_label(fact, link)} has {counted(count)} {plight}, the oldest from {moment(since)}."


def _naming(fact: FactTable, link: Link, key: Key) -> Sql:
    if not isinstance(link, GroupLink):
        return having(fact.rows, dict(zip(link.key, key.values(), strict=True)))
    lists = having(resolved_entries(link), dict(zip(entry_key(link.target), key.values(), strict=True)))
    return where(fact.rows, "$list IN (SELECT signature FROM $lists AS entry)", list=link.key[0], lists=lists)


def _uses(reader: Reader, dimension: DimensionTable, keys: Sequence[int]) -> dict[int, list[str]]:
    """For each version, how many active facts point to it."""
    uses: dict[int, list[str]] = defaultdict(list)
    for fact, link in _links_to(reader, dimension) if keys else ():
        rows, column = visible_rows(fact), link.surrogate_key
        if isinstance(link, GroupLink):
            rows, column = through_bridge(rows, link), "_member_key"
        query = "SELECT $key, count(*) FROM $rows AS fact WHERE $is_wanted GROUP BY $key"
        counts = sql(query, key=column, rows=rows, is_wanted=is_in(column, keys))
        for key, count in reader.warehouse.engine.rows(counts):
            uses[key].append(f"{counted(count, 'active fact')} in {_label(fact, link)}")
    return uses


def _version(reader: Reader, dimension: DimensionTable, row: Found, uses: list[str]) -> Version:
    key = row[dimension.surrogate_key]
    names = [*(each.name for each in dimension.attributes), *(link.surrogate_key for link in dimension.links)]
    values = {name: row[name] for name in names if row[name] is not None or not row["is_inferred"]}
    marks = "".join(f", {mark}" for mark in ("current", "inferred", "deleted") if row[f"is_{mark}"])
    notes = [f"{dimension.surrogate_key} {key}, valid {period(row['valid_from'], row['valid_to'])}{marks}"]
    notes += [listed(values)] * bool(values)
    if row["is_inferred"] and (delivery := reader.delivery(row["source_datafeed_key"])):
        notes.append(f"It was inferred from {delivery}, received {moment(delivery.received_at)}.")
    elif Indicator.has_inferred_member in raised(row["created_audit_key"]):
        notes.append("It began as an inferred member, and kept its key when it was filled in.")
    notes += [f"Used by {', '.join(uses)}."] * bool(uses)
    about = {
        name: row[name] for name in ("valid_from", "valid_to", "is_current", "is_inferred", "is_deleted")
    }
    return Version(key, **about, values=values, notes=notes)


def _record(
    reader: Reader,
    dimension: DimensionTable,
    record: Found,
    records: Sequence[Found],
    versions: list[Version],
) -> RowStory:
    names = [each.name for each in dimension.given if each.name[0] != "_" and each not in dimension.key]
    names = [name for name in names if not record.get(lacked(name))]
    values = {name: record[name] for name in names if record[name] is not None or not record["_is_deleted"]}
    story = begin_story(record, "deletion" if record["_is_deleted"] else record["_state"], values)
    lacking = " or ".join(link.name for link in dimension.links)
    if record["_state"] == "queued":
        story.wait = Wait(record["_received_at"], None, f"its {lacking} is missing")
        story.notes.append(
            f"It has waited {duration(reader.now - story.wait.since)}, because {story.wait.reason}."
        )
    elif record["_state"] == "discarded":
        story.notes.append(f"It was discarded, because its {lacking} was missing.")
    elif record["_state"] == "circular":
        story.notes.append("It is rejected for as long as it would close a circle of aliases.")
    elif record["_state"] == "removed":
        story.notes.append(withdrawal(record))
    elif record["_replaced_by"] == record["datafeed_key"] and not dimension.declared.effective_at:
        story.notes.append("The model no longer lists it.")
    elif record["_replaced_by"]:
        story.superseded_by = reader.delivery(record["_replaced_by"])
        story.notes.append(f"It had no date. The dated record in {story.superseded_by} took its place.")
    else:
        story.notes += _effect(dimension, story, record, [r for r in records if _is_standing(r)], versions)
    story.notes += indicators(record["audit_key"])
    return story


def _is_standing(record: Found) -> bool:
    return record["_state"] == "kept" and not record["_replaced_by"]


def _time(record: Found) -> datetime:
    at: datetime = record["_effective_at"]
    return min(max(at, BEGINNING), LATEST)


def _effect(
    dimension: DimensionTable, story: RowStory, record: Found, standing: list[Found], versions: list[Version]
) -> Iterator[str]:
    position, at = standing.index(record), _time(record)
    earlier, later = standing[:position], standing[position + 1 :]
    if dimension.declared.snapshot and not record["_line"]:
        yield f"The member is {'missing from' if record['_is_deleted'] else 'listed in'} this snapshot."
    if record.get(TRUNCATED.name):
        yield "The table was truncated."
    if later and _time(later[0]) == at and lacks_any(dimension, later[0]):
        yield f"It is merged with {origin(later[0])}, which has the same time."
        return
    if later and _time(later[0]) == at:
        story.superseded_by = origin(later[0])
        yield f"It gave way to {story.superseded_by}, which has the same time and came later."
        return
    came_after = any(each["datafeed_key"] < record["datafeed_key"] for each in later)
    if came_after and dimension.declared.effective_at:
        yield "It is back-dated: a record of a later time had come before it."
    holding = next((each for each in versions if each.valid_from <= at < each.valid_to), None)
    if holding is None or holding.is_inferred:
        return
    version = f"{dimension.surrogate_key} {holding.key}"
    if not dimension.tracked:
        yield "A later record has overtaken it." if later else "It is the latest record."
    elif any(holding.valid_from <= _time(each) < at for each in earlier):
        yield f"It changes nothing that is tracked, so it falls within {version}."
    elif holding.valid_from == BEGINNING:
        yield f"It gives the first version, {version}, which serves earlier times too."
    else:
        yield f"It starts {version}, as of {shown(at)}."
    following = next((each for each in versions if each.valid_from == holding.valid_to < each.valid_to), None)
    if following and following.is_deleted and (not later or _time(later[0]) > following.valid_from):
        yield f"It ends with no successor, which deletes the member as of {shown(following.valid_from)}."
