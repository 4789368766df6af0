"""How a story reads the warehouse: a few rows at a time, each with the place that it came from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lateetl_assets.audit.absences import absences, absences_that_matter
from lateetl_assets.audit.ledger import DATAFEED, SET_ASIDE
from lateetl_assets.inspection.explain.story import Origin, RowStory
from lateetl_assets.inspection.explain.words import listed, moment
from lateetl_assets.intake.values.headers import header_key
from lateetl_assets.intake.values.raw import BLANK_RAW, SPELLING_KEY, TEXT_KEY
from lateetl_assets.model.layout import POSITION
from lateetl_assets.model.merge import lacked
from lateetl_assets.model.tables import StarTable
from lateetl_assets.model.types import TableColumn
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, constant, sql, template, text

Found = dict[str, Any]
Key = Mapping[TableColumn, Any]

# A story with more rows, records or versions than this tells of the latest.
LONGEST_STORY = 100
# The engine finds the raw rows that have a key's values anywhere. This many are then read closely.
_MOST_SUSPECTS = 1000
_PLACE = ("datafeed_key", "_line", "_path", "_delivered_at", "_successor", "_is_torn", "_is_withdrawn")


@dataclass(frozen=True)
class Reader:
    warehouse: Warehouse
    now: datetime

    def fetch(
        self,
        rows: Value,
        columns: Iterable[TableColumn | str],
        *,
        last_by: Sequence[TableColumn | str] = (),
        limit: int = LONGEST_STORY,
    ) -> list[Found]:
        """The last rows in the order of some columns, in that order."""
        names = list(dict.fromkeys(each if isinstance(each, str) else each.name for each in columns))
        order = "ORDER BY $order DESC NULLS LAST" if last_by else ""
        query = f"SELECT $name FROM $rows AS found {order} LIMIT $limit"
        found = self.warehouse.engine.rows(sql(query, name=names, rows=rows, order=last_by, limit=limit))
        return [dict(zip(names, row, strict=True)) for row in reversed(found)]

    def placed(
        self,
        table: StarTable,
        rows: Value,
        columns: Iterable[TableColumn | str],
        *,
        last_by: Sequence[TableColumn | str] = (),
        limit: int = LONGEST_STORY,
    ) -> list[Found]:
        """As `fetch`, for rows that stand on a line of a delivery. `origin` reads the result."""
        joined = template(
            "inspection/placed",
            rows=rows,
            datafeed=DATAFEED,
            absences=absences(table),
            withdrawals=absences_that_matter(table),
        )
        return self.fetch(joined, [*columns, *_PLACE], last_by=[*last_by, *POSITION], limit=limit)

    def count(self, rows: Value) -> int:
        return self.warehouse.engine.count(rows)

    def delivery(self, datafeed_key: int | None) -> Origin | None:
        wanted = where(DATAFEED, "datafeed_key = $key", key=datafeed_key)
        found = self.fetch(wanted, ["path", "received_at"])
        return Origin(found[0]["path"], None, found[0]["received_at"]) if found else None

    def set_aside(self, table: StarTable, condition: Sql, limit: int = LONGEST_STORY) -> list[Found]:
        rows = where(
            SET_ASIDE, "table_name = $name AND $condition", name=text(table.name), condition=condition
        )
        return self.placed(table, rows, ["state", "reason", "raw"], limit=limit)

    def set_aside_with(self, table: StarTable, key: Key) -> list[Found]:
        """Rows that were never typed have only their text, so this finds those that spell the key plainly."""
        patterns = [text(_json_pattern(str(value))) for value in key.values()]
        has_each = sql("all_of(regexp_matches(raw, $pattern))", pattern=patterns)
        suspects = self.set_aside(table, has_each, _MOST_SUSPECTS)
        return [row for row in suspects if _spells(table, json.loads(row["raw"]), key)][-LONGEST_STORY:]


def having(rows: Value, key: Key) -> Sql:
    wanted = [
        sql("lower($value)", value=constant(value)) if column.ignore_case else constant(value)
        for column, value in key.items()
    ]
    return where(rows, "all_of($column = $wanted)", column=comparable(key), wanted=wanted)


def by_name(key: Key) -> dict[str, Any]:
    return {column.name: value for column, value in key.items()}


def lacks_any(table: StarTable, row: Found) -> bool:
    """Whether a row takes something from those before it."""
    return table.merge is not None and any(row[lacked(name)] for name in table.merge.names)


def origin(row: Found) -> Origin:
    return Origin(row["_path"], row["_line"] or None, row["_delivered_at"])


def begin_story(row: Found, state: str, values: dict[str, Any]) -> RowStory:
    story = RowStory(origin(row), state, values)
    story.notes.append(f"{story.origin}, received {moment(story.origin.received_at)}: {state}")
    story.notes += [listed(values)] * bool(values)
    if row["_successor"]:
        story.notes.append(f"Its file was delivered again on {moment(row['_successor'])}, without this row.")
    return story


def set_aside_story(row: Found) -> RowStory:
    raw = json.loads(row["raw"] or "{}")
    raw.pop(SPELLING_KEY, None)
    # A malformed row is kept as its whole text, since its fields cannot be told apart.
    story = begin_story(row, row["state"], {"text": raw[TEXT_KEY]} if TEXT_KEY in raw else raw)
    story.notes.append(f"It was {row['state']}: {row['reason']}.")
    if row["state"] == "rejected" and not row["_successor"] and row["raw"] != BLANK_RAW:
        story.notes.append("Deliver the file again mended, or change the model and run `lateetl replay`.")
    return story


def _json_pattern(value: str) -> str:
    encoded = json.dumps(value, ensure_ascii=False)[1:-1]
    return rf'(?i)[":]\s*{re.escape(encoded)}\s*[",}}]'


def _spells(table: StarTable, raw: Mapping[str, object], key: Key) -> bool:
    written = {header_key(header): str(value).strip() for header, value in raw.items()}
    return all(
        any(_is_same(written.get(header, ""), str(value), column) for header in _headers(table, column))
        for column, value in key.items()
    )


def _is_same(written: str, wanted: str, column: TableColumn) -> bool:
    return written.lower() == wanted.lower() if column.ignore_case else written == wanted


def _headers(table: StarTable, column: TableColumn) -> Iterator[str]:
    fields = (field for feed in table.feeds for field in feed.fields)
    return (header_key(header) for field in fields if field.name == column.name for header in field.headers)
