"""The story of one grain of a fact: each row received for it, and what became of that row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lateetl_assets.facts.stored import recall
from lateetl_assets.facts.truncation import truncations_in_force
from lateetl_assets.inspection.explain.lookups import Lookups
from lateetl_assets.inspection.explain.moves import Moves
from lateetl_assets.inspection.explain.reading import (
    LONGEST_STORY,
    Found,
    Key,
    Reader,
    begin_story,
    having,
    lacks_any,
    origin,
    set_aside_story,
)
from lateetl_assets.inspection.explain.story import Rekeying, RowStory, Story
from lateetl_assets.inspection.explain.words import in_past, indicators, listed, moment, shown, withdrawal
from lateetl_assets.model.change_events import LOG_POSITION
from lateetl_assets.model.layout import POSITION, SOURCE, VALUE_NAME, Columns
from lateetl_assets.model.merge import SOURCE_RANK, lacked
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import constant, sql
from lateetl_assets.words import counted

# One source row may make many values, and each is a row here.
_MOST_ROWS = 5 * LONGEST_STORY
_ENDINGS = {
    "filtered": "is left out by the filter",
    "queued": "is waiting in the queue",
    "deleted": "is deleted",
    "discarded": "was discarded",
    "rejected": "was rejected",
    "superseded": "is superseded, and has no active row",
}


def row_grain(fact: FactTable) -> Columns:
    """The values of one source row share a story."""
    return tuple(column for column in fact.grain if column != VALUE_NAME)


def fact_story(reader: Reader, fact: FactTable, grain: Key) -> Story:
    stored = having(fact.rows, grain)
    order = [*fact.version_at, *fact.identity]
    rows = reader.placed(fact, recall(fact, stored), fact.columns, last_by=order, limit=_MOST_ROWS)
    teller = _Teller(reader, fact, rows)
    key = {"source" if part == SOURCE else part.name: grain[part] for part in grain if part not in POSITION}
    story = Story(fact.name, key, "", [teller.tell(position) for position in range(len(rows))])
    if len(rows) == _MOST_ROWS:
        story.notes.append(f"It has {counted(reader.count(stored))}. These are the newest {len(rows)}.")
    if key:
        told = {row.origin for row in story.rows}
        untyped = reader.set_aside_with(fact, {part: grain[part] for part in grain if part != SOURCE})
        story.rows += [set_aside_story(row) for row in untyped if origin(row) not in told]
    subject = listed(key) or f"from {story.rows[0].origin}"
    story.headline = f"{fact.name} {subject} {_ending(rows)}."
    return story


def _ending(rows: Sequence[Found]) -> str:
    states = Counter(row["_state"] for row in rows)
    if states["active"]:
        ending = "is active" + f", with {states['active']} values" * (states["active"] > 1)
        return ending + ", but its correction is held back" * any(row["_is_held_back"] for row in rows)
    newest = next((row["_state"] for row in reversed(rows) if row["_state"] != "duplicate"), "superseded")
    return _ENDINGS.get(newest, f"is {newest}")


class _Teller:
    """Tells of each of a grain's rows, which it is given oldest first."""

    def __init__(self, reader: Reader, fact: FactTable, rows: Sequence[Found]) -> None:
        self.reader, self.fact, self.rows = reader, fact, rows
        self.lookups = Lookups(reader, fact)

    def tell(self, position: int) -> RowStory:
        row = self.rows[position]
        if row["_state"] in ("rejected", "filtered") and (rejects := self._rejects(row)):
            story = set_aside_story(rejects[0])
            story.notes += ["It supersedes every older row."] * (row["_state"] == "filtered" and position > 0)
            return story
        story = begin_story(row, row["_state"], self._values(row))
        moves = Moves(self.reader, self.fact, row)
        story.wait, story.rekeyings = moves.wait, moves.rekeyings
        story.notes += moves.wait_notes()
        story.notes += self._taken(row)
        story.notes += self._fate(story, row, position)
        if row["_is_conflict"]:
            story.notes.append("An earlier row of the same file has its grain and version, and other values.")
        if row["_state"] in ("active", "queued"):
            story.notes += self.lookups.aliases(row)
        if row["_state"] == "active":
            story.pointers = self.lookups.pointers(row)
            story.notes += self.lookups.notes(row, story.pointers)
        story.notes += map(_rekeying_note, story.rekeyings)
        story.notes += indicators(row["audit_key"])
        return story

    def _rejects(self, row: Found) -> list[Found]:
        place = sql("datafeed_key = $key AND _line = $line", key=row["datafeed_key"], line=row["_line"])
        return self.reader.set_aside(self.fact, place)

    def _values(self, row: Found) -> dict[str, Any]:
        fact = self.fact
        names = [each.name for each in fact.given if each.name[0] != "_" and each not in fact.grain]
        names = [name for name in names if not row.get(lacked(name))]
        values = {name: row[name] for name in names} | {s.part.name: row[s.whole] for s in fact.shares}
        if fact.values:
            values[row["_name"] or "value"] = row["_value"]
        # A deletion needs nothing but its grain and its version.
        return {name: v for name, v in values.items() if v is not None or row["_state"] != "deleted"}

    def _taken(self, row: Found) -> Iterator[str]:
        """What a partial row has, but did not give."""
        names = self.fact.merge.names if self.fact.merge and row["_state"] == "active" else []
        if taken := {name: row[name] for name in names if row[lacked(name)] and row[name] is not None}:
            yield f"Merged with the rows before it, it also has {listed(taken)}."

    def _rivals(self, row: Found, others: Sequence[Found]) -> list[Found]:
        return [
            each for each in others if not self.fact.is_wide or each["_name"].lower() == row["_name"].lower()
        ]

    def _fate(self, story: RowStory, row: Found, position: int) -> Iterator[str]:
        older, newer = self._rivals(row, self.rows[:position]), self._rivals(row, self.rows[position + 1 :])
        flag = self.fact.declared.deleted
        match row["_state"]:
            case "superseded":
                yield self._supersession(story, row, newer)
            case "duplicate" if older and any(link.across_rows for link in self.fact.groups):
                yield f"It is gathered into one fact with {origin(older[-1])}, and counts as a duplicate."
            case "duplicate" if older:
                yield f"It says the same as {origin(older[-1])}, so it changes nothing."
            case "deleted" if flag and row[flag] and row.get(lacked(flag)):
                yield "An older row deleted the fact, and this one does not bring it back."
            case "deleted" if flag and row[flag]:
                yield "It is a deletion, which supersedes every older row."
            case "deleted" if not self.fact.header:
                yield "Merged with the rows before it, it is left out by the filter."
            case "deleted":
                yield "Its header is deleted or replaced, and takes its lines with it."
            case "discarded":
                yield f"It was discarded, because {in_past(row['_reason'])}."
                yield "It stays so until `lateetl replay` judges it afresh."
        if row["_is_held_back"]:
            yield "It is a correction that is held back, so the older row stays active."

    def _supersession(self, story: RowStory, row: Found, newer: list[Found]) -> str:
        fact = self.fact
        if fact.is_replaced_by_file and row["_successor"]:
            return "That superseded it, because each delivery replaces its file's rows."
        if row["_is_withdrawn"]:
            return (
                "It was superseded because a later snapshot lacks it."
                if fact.is_snapshot
                else withdrawal(row)
            )
        if taker := next(filter(self._took_effect, newer), None):
            story.superseded_by = origin(taker)
            is_merged = taker["_state"] in ("active", "superseded") and lacks_any(fact, taker)
            fate = "merged into" if is_merged else "superseded by"
            return f"It was {fate} {story.superseded_by}, {self._seniority(row, taker)}."
        if fact.follows_a_log and (
            last := self.reader.placed(
                fact, truncations_in_force(fact), (), last_by=[LOG_POSITION.name], limit=1
            )
        ):
            story.superseded_by = origin(last[0])
            return f"It was superseded because the table was truncated, in {story.superseded_by}."
        if edition := self._next_edition(row):
            story.superseded_by = origin(edition)
            lacking = story.superseded_by if fact.is_wide else story.superseded_by.path
            return f"It was superseded because the next edition, in {lacking}, lacks it."
        return "It was superseded by a newer row."

    def _took_effect(self, row: Found) -> bool:
        if row["_state"] == "superseded":
            # One that was superseded in the queue has no keys, and never took anything's place.
            return all(row[key.name] is not None for key in self.fact.member_keys)
        return row["_state"] in ("active", "deleted", "filtered")

    def _seniority(self, row: Found, taker: Found) -> str:
        versions = self.fact.version_at
        if not (version := next((each for each in versions if row[each.name] != taker[each.name]), None)):
            return "which came later" + " with the same version" * bool(versions)
        if version.name == SOURCE_RANK.name:
            return "whose source is listed later"
        came_first = " although it came first" * (taker["datafeed_key"] < row["datafeed_key"])
        if version.name == LOG_POSITION.name:
            return f"which is later in the log{came_first}"
        name = "date" if version.name[0] == "_" else version.name
        return f"whose {name} is newer ({shown(taker[version.name])}){came_first}"

    def _next_edition(self, row: Found) -> Found | None:
        if (editions := self.fact.editions) is None:
            return None
        is_later = constant(False)
        for column in reversed(editions.order_by):
            value = constant(row[column.name])
            later = """
                coalesce($column > $value, $column IS NOT NULL)
                OR ($column IS NOT DISTINCT FROM $value AND $rest)
            """
            is_later = sql(later, column=column, value=value, rest=is_later)
        same_set = having(self.fact.rows, {column: row[column.name] for column in editions.set_by})
        first = sql(
            "SELECT * FROM $later AS later ORDER BY $order NULLS FIRST, datafeed_key, _line LIMIT 1",
            later=where(same_set, "$is_later", is_later=is_later),
            order=editions.order_by,
        )
        return next(iter(self.reader.placed(self.fact, first, ())), None)


def _rekeying_note(move: Rekeying) -> str:
    by = f" by `lateetl {move.operation}`" * (move.operation != "load")
    after = f", after {move.after} came" if move.after else ""
    return f"It was re-keyed from {move.column} {move.former_key}{by} on {moment(move.at)}{after}."
