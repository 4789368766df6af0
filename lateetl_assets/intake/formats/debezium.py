"""Debezium's change events, one on each line. Python numbers the lines, and DuckDB does the rest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from lateetl_assets.intake.batch import Batch, File, Refusal, SourceColumn, text_columns
from lateetl_assets.intake.formats.debezium_values import (
    Schema,
    decoded,
    doubts,
    lost_value,
    schema_of,
    typed_cells,
)
from lateetl_assets.intake.formats.text import BYTES_PER_CHARACTER, blocks_of, count_lines
from lateetl_assets.intake.limits import MAX_LINE, check_width
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.cells import ZONED
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.intake.workspace import LARGE, file_name
from lateetl_assets.model.change_events import CHANGED_AT, ENVELOPE
from lateetl_assets.model.paths import columns_in_path
from lateetl_assets.warehouse.sql import Value, select, sql, template, text

# JSON cannot hold it unescaped, so no event loses anything by it.
_MARK = "\x1f"
_READ = r"""SELECT * FROM read_csv(
    $file, columns := {'datafeed_key': 'BIGINT', '_line': 'BIGINT', 'written': 'VARCHAR'}, delim := $mark,
    quote := '', escape := '', new_line := '\n', header := FALSE, auto_detect := FALSE,
    hive_partitioning := FALSE, max_line_size := $longest, buffer_size := $buffer
)"""
_SHAPES = """
    SELECT datafeed_key, op, origin, fields, json_keys(cells) AS headers, min(_line) AS line
    FROM $events GROUP BY ALL ORDER BY datafeed_key, line
"""
_ENVELOPE = tuple(
    SourceColumn(str(each.header), each.name, ZONED if each is CHANGED_AT else each.type.sql)
    for each in ENVELOPE
)


@dataclass
class Contents:
    """What one file's events have."""

    path: str
    # The line on which each table, and each list of columns of a whole row, is first seen.
    tables: dict[str, int] = field(default_factory=dict)
    shapes: dict[tuple[str, ...], int] = field(default_factory=dict)
    headers: dict[str, None] = field(default_factory=dict)
    schemas: dict[str, Schema | None] = field(default_factory=dict)
    has_other_lines: bool = False


class EventSpool:
    def __init__(self, staging: Staging) -> None:
        self._staging, self._space = staging, staging.space
        self._file, self._longest = self._space.new_file(".events"), 1 << 14
        self._file.touch()
        # What a formula reads may be unavailable in an event, but not absent from it.
        fields = (replace(each, may_lack=each.may_lack and each.optional) for each in staging.feed.fields)
        self._wanted = Wanted(replace(staging.feed, fields=tuple(fields)))
        self.files: dict[int, Contents] = {}

    def add(self, file: File) -> None:
        """Keep all of a file's lines, or none if reading fails."""
        encoding, first = self._staging.feed.source.encoding, 1
        with self._file.open("a", encoding="utf-8", newline="") as spool:
            start = spool.tell()
            try:
                for block in blocks_of(file.local, encoding):
                    lines = re.sub(r"\r\n?", "\n", block).replace(_MARK, "\x1a").split("\n")
                    spool.writelines(
                        f"{file.key}{_MARK}{number}{_MARK}{line}\n"
                        for number, line in enumerate(lines, first)
                        if line.strip()
                    )
                    first += count_lines(block)
                    self._longest = max(self._longest, min(len(block), MAX_LINE * 2) + 50)
            except BaseException:
                spool.truncate(start)
                raise
        self.files[file.key] = Contents(file.path)

    def stage(self) -> None:
        events, alike = self.opened(), defaultdict(list)
        for key, contents in self.files.items():
            try:
                alike[self._headers(contents)].append(key)
            except Refusal as refusal:
                self._staging.refuse([key], refusal)
        for headers, keys in alike.items():
            if batch := self._batch(events, headers, keys):
                self._staging.add(batch)

    def opened(self) -> Batch:
        """The events with their rows still in JSON. It also finds what each file has."""
        self._space.define("debezium")
        longest, size = self._longest * BYTES_PER_CHARACTER, self._file.stat().st_size
        lines = sql(_READ, file=file_name(self._file), mark=text(_MARK), longest=longest, buffer=longest * 2)
        events = self._space.keep(template("intake/change_events", lines=lines), is_large=size > LARGE)
        for key, op, table, fields, headers, line in self._space.rows(sql(_SHAPES, events=events)):
            contents = self.files[key]
            if op is None:
                contents.has_other_lines = True
                continue
            contents.tables.setdefault(table, line)
            contents.headers |= dict.fromkeys(headers or ())
            contents.schemas[fields] = schema_of(fields)
            if headers and op != "d":
                contents.shapes.setdefault(tuple(headers), line)
        paths = {key: each.path for key, each in self.files.items()}
        return Batch(sql("SELECT * FROM $events", events=events), (), paths, size)

    def _headers(self, contents: Contents) -> tuple[str, ...]:
        """A file of deletions need not have the columns that the others must."""
        if contents.has_other_lines and not contents.tables:
            raise Refusal(
                "no line of it is a change event. Write one event on each line, whole: "
                "without the connector's ExtractNewRecordState transform"
            )
        if len(contents.tables) > 1:
            found = " and ".join(f"{name} (line {line})" for name, line in [*contents.tables.items()][:2])
            raise Refusal(f"it has events of several tables: {found}. Give each table its own files")
        wanted = self._wanted
        given = [*columns_in_path(contents.path), *(each.header for each in _ENVELOPE)]
        for headers, line in contents.shapes.items():
            if lack := wanted.lack([*headers, *given]):
                raise Refusal(f"on line {line}, {lack}")
        check_width(len(contents.headers))
        return (*contents.headers, *wanted.missing([*contents.headers, *given]))

    def _batch(self, events: Batch, headers: Sequence[str], keys: list[int]) -> Batch | None:
        columns = text_columns(headers)
        pointers = ["/" + each.header.replace("~", "~0").replace("/", "~1") for each in columns]
        extracted = sql(
            "json_extract(cells, $paths)", paths=exp.Array(expressions=[*map(text, pointers or ["$"])])
        )
        rows = select({"listed": extracted}, events.only(keys).rows, keep_all=True)
        rows = select(
            {c.name: sql("listed[CAST($n AS BIGINT)]", n=n) for n, c in enumerate(columns, 1)},
            rows,
            keep_all=True,
        )
        schemas = {name: each for key in keys for name, each in self.files[key].schemas.items()}
        types = {header_key(name): f.type for f in self._staging.feed.fields for name in f.headers}
        declared = {each: types.get(header_key(each.header)) for each in columns}
        if None in schemas.values():
            for key, reason in doubts(self._space, rows, declared):
                self._staging.refuse([key], reason)
        values: dict[str, Value] = {name: name for name in ("datafeed_key", "_line")}
        values["_fault"] = sql("coalesce(_fault, lost)")
        values["_text"] = sql("coalesce(_text, CASE WHEN lost IS NOT NULL THEN CAST(cells AS VARCHAR) END)")
        rows = select({"lost": lost_value(columns, self._staging.feed)}, rows, keep_all=True)
        values |= {each.name: decoded(each, declared[each], schemas) for each in columns}
        values |= {each.name: each.name for each in _ENVELOPE}
        values["_typed"] = typed_cells(columns, schemas)
        kept = self._space.keep(select(values, rows), is_large=events.size > LARGE)
        batch = Batch(
            sql("SELECT * FROM $kept", kept=kept),
            (*columns, *_ENVELOPE),
            {key: events.paths[key] for key in keys},
            events.size,
            is_spooled=True,
            has_faults=True,
            has_typed_cells=True,
            has_lacked_cells=self._staging.feed.is_partial,
        )
        sound = [key for key in keys if key not in self._staging.refusals]
        return batch.only(sound) if sound else None
