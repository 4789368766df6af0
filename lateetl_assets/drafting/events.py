"""From a folder of change events to the text of a model. They tell a table's types, but not its keys."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import permutations, takewhile
from pathlib import Path
from typing import Any

from lateetl_assets.drafting import names
from lateetl_assets.drafting.database.catalog import ANY_NUMBER, ForeignKey, Table
from lateetl_assets.drafting.database.star import DatabaseStar
from lateetl_assets.drafting.landed import Found, Landing
from lateetl_assets.drafting.paths import family
from lateetl_assets.errors import UsageError
from lateetl_assets.intake.batch import Batch, File, Refusal
from lateetl_assets.intake.formats.debezium import Contents, EventSpool
from lateetl_assets.intake.formats.debezium_values import DECIMAL, scale_of
from lateetl_assets.intake.formats.files import unpacked
from lateetl_assets.intake.formats.packing import content_of
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.source import Source
from lateetl_assets.warehouse.duckdb.engine import connect
from lateetl_assets.warehouse.sql import template

_EVENTS = Source(format="debezium")
_ENVELOPE = [
    re.compile(rb'"%s"\s*:\s*%s' % pair)
    for pair in ((b"op", b'"[rcudt]"'), (b"source", rb"\{"), (b"ts_ms", rb"\d"))
]
# What a database would call each of Kafka Connect's types, by a type's name or else by how it is held.
_DECLARED = {
    r".*\.(Iso)?Date": "date",
    r".*Timestamp": "timestamp",
    r".*\.VariableScaleDecimal": "numeric",
    r".*Time": "text",
    r"int\d+": "bigint",
    r"(float|double)\d*": "double",
    r"boolean": "boolean",
    r"bytes": "bytea",
}
_NO_SCHEMAS = (
    "has no schemas, so a date passes for a number and a decimal for text. "
    "Check its types, or set `value.converter.schemas.enable=true` for the connector"
)
_PREFACE = """\
# Drafted by `lateetl init` from change events, which do not say what a table's keys are. Check that each key
# and grain is its primary key. Give `scd: 2` to each attribute whose history matters.
"""


class EventStar(DatabaseStar):
    preface = _PREFACE

    def __init__(self, files: Mapping[Table, tuple[str, ...]]) -> None:
        super().__init__([*files])
        self._files = files

    def _source(self, table: Table, url: str | None) -> dict[str, object]:
        is_own_folder = self._files[table] == (self._sources[table],)
        return {"format": "debezium"} | ({} if is_own_folder else {"files": [*self._files[table]]})

    def _undated(self, table: Table, columns: list[str]) -> Iterator[str]:
        yield "# With no event_at, a fact has the time of its last change.\n"


@dataclass(frozen=True)
class EventDraft:
    text: str
    star: EventStar
    warnings: list[str]


def draft_from_events(folder: Path, landing: str) -> EventDraft | None:
    """None if the folder has no change events. `landing` is how the model is to name it."""
    paths = [each.path for each in list_landed(str(folder), "", Source(files=("*",)))]
    if not (with_events := [path for path in paths if _has_events(folder, path)]):
        return None
    families = {*map(family, with_events)}
    left_out = {path: "it has no change events" for path in paths if family(path) not in families}
    files, warnings = {}, []
    with closing(connect(None)) as connection, Workspace(connection) as space:
        spool = _spooled(space, folder, [path for path in paths if path not in left_out], left_out)
        events = spool.opened()
        for origin, keys in _by_table(spool.files, left_out).items():
            schemas = [each for key in keys for each in spool.files[key].schemas.values() if each]
            described = {header: each for schema in schemas for header, each in schema.items()}
            if (table := _table(space, origin, events.only(keys), described)).columns:
                found = Landing(space, folder, "").located(Found(table.name, _EVENTS, [events.only(keys)]))
                files[table] = found.source.files or (table.name,)
            warnings += [f"{origin} {_NO_SCHEMAS}"] * (not schemas)
    if not files:
        reasons = "".join(f"\n{path}: {reason}" for path, reason in left_out.items())
        raise UsageError(f"{folder} has no change event with a row that can be read{reasons}")
    _link([*files])
    star = EventStar(files)
    warnings += [f"Left out {path}: {reason}" for path, reason in left_out.items()]
    return EventDraft(star.text(landing=landing), star, warnings)


def _has_events(folder: Path, path: str) -> bool:
    with suppress(Refusal, OSError):
        top = next(content_of(folder / path, path), b"")
        return all(each.search(top) for each in _ENVELOPE)
    return False


def _spooled(space: Workspace, folder: Path, paths: list[str], left_out: dict[str, str]) -> EventSpool:
    staging = Staging(space, Found("", _EVENTS, []).feed([]))
    spool = EventSpool(staging)
    for key, path in enumerate(paths):
        try:
            spool.add(unpacked(staging, File(key, path, folder / path))[0])
        except Refusal as refusal:
            left_out[path] = str(refusal)
    return spool


def _by_table(files: Mapping[int, Contents], left_out: dict[str, str]) -> dict[str, list[int]]:
    """A file of nothing but tombstones goes with its neighbours, so that a pattern can name them all."""
    nearby = {family(each.path): each.tables for each in files.values() if each.tables}
    keys = defaultdict(list)
    for key, each in files.items():
        tables = each.tables if each.tables or each.has_other_lines else nearby.get(family(each.path), {})
        if len(tables) == 1:
            keys[min(tables)].append(key)
        else:
            left_out[each.path] = "it must have the events of one table"
    return keys


def _table(space: Workspace, origin: str, events: Batch, schema: Mapping[str, Mapping[str, Any]]) -> Table:
    table, in_deletions = Table(origin, names.table_name(origin.rpartition(".")[2])), []
    for header, seen, is_filled, is_in_deletions in space.rows(
        template("drafting/event_columns", events=events.rows)
    ):
        declared = _declared(schema[header]) if header in schema else seen
        if (column := table.add(header, declared, is_required=is_filled)) and is_in_deletions:
            in_deletions.append(column)
    filled = [each for each in table.columns.values() if each.is_required] or [*table.columns.values()]
    entity = names.singular(table.name, table.columns)
    named = [
        each
        for each in filled
        if each.name == "id" or (names.is_id(each.name) and names.names_entity(each.name, entity))
    ]
    # A deletion has only the key, unless its table's REPLICA IDENTITY is FULL.
    has_only_key = 0 < len(in_deletions) < len(filled)
    leading = [*takewhile(lambda each: names.is_id(each.name) or names.is_line_number(each.name), filled)]
    table.key = in_deletions if has_only_key else named[:1] or leading or filled[:1]
    return table


def _declared(described: Mapping[str, Any]) -> str:
    if described.get("name") == DECIMAL:
        digits = described.get("parameters", {}).get("connect.decimal.precision", ANY_NUMBER.precision)
        return f"numeric({digits},{scale_of(described)})"
    spellings = (str(described.get(key)) for key in ("name", "type"))
    found = (kind for each in spellings for pattern, kind in _DECLARED.items() if re.fullmatch(pattern, each))
    return next(found, "text")


def _link(tables: list[Table]) -> None:
    """A column refers to the table that it is named for."""
    for table, target in permutations(tables, 2):
        entity = names.singular(target.name, target.columns)
        for column in table.columns.values():
            is_named = names.is_id(column.name) and names.names_entity(column.name, entity)
            if is_named and [column.type] == [each.type for each in target.key]:
                table.foreign_keys.append(ForeignKey([column], target))
