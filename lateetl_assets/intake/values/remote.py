"""A table or query in Trino, typed where it lies. Its columns have types, so no spelling is decided."""

from dataclasses import replace

from sqlglot import exp

from lateetl_assets.errors import WarehouseError
from lateetl_assets.intake.batch import Batch, Refusal, SourceColumn
from lateetl_assets.intake.contract import Staged
from lateetl_assets.intake.rows import staged_rows
from lateetl_assets.intake.values.cells import Cells, text_unless_empty
from lateetl_assets.intake.values.fields import Fields
from lateetl_assets.intake.values.headers import Wanted
from lateetl_assets.intake.values.layout import Layout
from lateetl_assets.intake.values.raw import SPELLING_KEY, TYPED_KEY
from lateetl_assets.intake.values.reading import Reading, reason
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.types import DOUBLE, TIMESTAMP
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, sql, text, try_cast
from lateetl_assets.warehouse.text import normalised

_KINDS = {
    "text": ("VARCHAR", "CHAR"),
    "number": ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DECIMAL", "DOUBLE", "REAL"),
    "time": ("DATE", "TIMESTAMP"),
    "boolean": ("BOOLEAN",),
    "nested": ("ARRAY", "MAP", "ROW", "JSON"),
    "bytes": ("VARBINARY",),
}


def stage_remotely(engine: Engine, feed: Feed, batch: Batch) -> Staged:
    wanted = Wanted(feed)
    try:
        wanted.check(batch.headers)
        layout = Layout(wanted, batch)
        typed = staged_rows(_RemoteFields(engine, layout))
        engine.column_types(typed)
    except (Refusal, WarehouseError) as refusal:
        return Staged(None, dict.fromkeys(batch.paths, str(refusal)))
    return Staged(
        typed, notes=dict.fromkeys(batch.paths if layout.notes else (), layout.notes), is_local=False
    )


class _RemoteFields(Fields):
    def __init__(self, engine: Engine, layout: Layout) -> None:
        super().__init__(layout)
        self._engine = engine

    def type_of(self, query: Sql) -> str:
        return next(iter(self._engine.column_types(query).values()))

    def raw(self) -> Sql:
        keys = [text(column.header) for column in self.batch.columns]
        values = [_as_json(column) for column in self.batch.columns]
        pairs = _call("map", exp.Array(expressions=keys), exp.Array(expressions=values))
        written = _call("json_format", sql("CAST($pairs AS JSON)", pairs=pairs))
        # Trino writes a map in the order of its keys.
        columns = sorted(self.batch.columns, key=lambda column: column.header.encode("utf-16-be"))
        marks = "".join("0" if _kind(column) == "text" else "1" for column in columns)
        note = text(f',"{SPELLING_KEY}":{{"{TYPED_KEY}":"{marks}"}}}}')
        return sql("$open || $note", open=_call("regexp_replace", written, text(r"\}$"), text("")), note=note)

    def read_in(self, cells: Cells, timezone: str, may_round: bool) -> Reading:
        kind, held = cells.type, _kind(cells.column)
        if cells.split:
            return self._list(cells)
        written = self.layers.let("$text", text=text_unless_empty(_written(cells.column), cells.nulls))
        is_empty = sql("$written IS NULL", written=written)
        if kind.kind == "text":
            return Reading(written, is_empty)
        # An observed value is a number only where it reads as one, so its column may be of any kind.
        is_observed = any(cells == number for _, number in self.layout.observed.values())
        due = "number" if kind.is_number else "time" if kind.is_time else "boolean"
        if held != due and not is_observed:
            raise _mismatch(cells)
        source = _comparable(cells.column) if held in ("number", "time", "boolean") else node(written)
        converted = try_cast(source if held == "number" or not is_observed else written, kind)
        value = self.layers.let("CASE WHEN NOT $is_empty THEN $value END", is_empty=is_empty, value=converted)
        is_exact = _is_exact(cells, source, value)
        is_kept = sql(
            "coalesce($kept, FALSE)", kept=sql("$value IS NOT NULL", value=value) if may_round else is_exact
        )
        changes = [sql("NOT $is_exact", is_exact=is_exact)] * may_round
        if kind == TIMESTAMP and timezone != "UTC" and not _is_zoned(cells.column):
            shift = "CASE WHEN year($time) BETWEEN 2 AND 9998 THEN to_utc($time, $zone) ELSE $time END"
            local, value = value, self.layers.let(shift, time=value, zone=text(timezone))
            skipped = "year($local) BETWEEN 2 AND 9998 AND to_local($utc, $zone) <> $local"
            changes.append(sql(skipped, local=local, utc=value, zone=text(timezone)))
        is_faulty = sql("NOT $is_empty AND NOT $is_kept", is_empty=is_empty, is_kept=is_kept)
        return Reading(
            sql("CASE WHEN $is_kept THEN $value END", is_kept=is_kept, value=value),
            is_empty,
            [(is_faulty, reason(cells.column.header, written, f"does not fit {kind} exactly"))],
            sql("any_of($change)", change=changes) if changes else None,
        )

    def _list(self, cells: Cells) -> Reading:
        if cells.type.kind != "text" or _kind(cells.column) != "text":
            raise Refusal(f"the column {cells.column.header} is a list, which Trino reads only as text keys")
        parts = _call("split", node(cells.column.name), text(cells.split or ""))
        items = sql(
            "list_transform($parts, lambda part: $item)",
            parts=parts,
            item=text_unless_empty(normalised("part"), cells.nulls),
        )
        kept = self.layers.let("list_filter($items, lambda item: item IS NOT NULL)", items=items)
        value = sql("CASE WHEN array_length($kept) > 0 THEN $kept END", kept=kept)
        return Reading(value, sql("$value IS NULL", value=value))


def _kind(column: SourceColumn) -> str:
    return next((kind for kind, types in _KINDS.items() if column.sql_type.startswith(types)), "other")


def _is_zoned(column: SourceColumn) -> bool:
    return _kind(column) == "time" and column.sql_type.endswith("WITH TIME ZONE")


def _comparable(column: SourceColumn) -> Sql:
    """A zoned time as UTC, and a REAL by its digits, since widening it would add false ones."""
    if column.sql_type == "REAL":
        return cast(_written(column), DOUBLE)
    if _is_zoned(column):
        return cast(_call("at_timezone", column.name, text("UTC")), TIMESTAMP)
    return node(column.name)


def _is_exact(cells: Cells, source: Sql, value: str) -> Sql:
    if cells.type == DOUBLE:
        return _call("is_finite", value)
    if cells.column.sql_type in ("DOUBLE", "REAL"):
        return Cells(replace(cells.column, sql_type="DOUBLE"), cells.type).is_exact(value, source)
    return sql("$value = $source", value=value, source=source)


def _written(column: SourceColumn) -> Sql:
    """As a file would have it, so that a key is the same from either."""
    name, kind = column.name, _kind(column)
    if kind == "nested":
        return _call("json_format", sql("CAST($name AS JSON)", name=name))
    if kind == "bytes":
        return _call("from_utf8", name)
    written = sql("CAST($name AS VARCHAR)", name=name)
    if column.sql_type in ("DOUBLE", "REAL"):
        # Trino writes 1.5 as 1.5E0, and a decimal with every digit of its scale.
        written = sql(
            "coalesce(CAST(TRY_CAST($text AS DECIMAL(38, 20)) AS VARCHAR), nullif($text, 'NaN'))",
            text=written,
        )
        return _call("regexp_replace", written, text(r"(\.\d*[1-9])0+$|\.0+$"), text("$1"))
    if kind == "number":
        return _call("regexp_replace", written, text(r"\.0+$"), text(""))
    return normalised(written)


def _as_json(column: SourceColumn) -> Sql:
    if _is_zoned(column):
        value = sql("CAST($time AS VARCHAR) || 'Z'", time=_comparable(column))
    else:
        value = node(column.name) if _kind(column) in ("number", "boolean") else _written(column)
    return sql("CAST($value AS JSON)", value=value)


def _mismatch(cells: Cells) -> Refusal:
    column = cells.column
    return Refusal(
        f"the column {column.header} is {column.sql_type}. Cast it to {cells.type} in the source's `query`"
    )


def _call(function: str, *arguments: Value) -> Sql:
    """A function of Trino's own, which SQLGlot is to leave as it is."""
    return exp.Anonymous(this=function, expressions=[node(argument) for argument in arguments])
