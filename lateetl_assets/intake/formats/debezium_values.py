"""The values of change events: decoded by their schema or, with none, where they can mean only one thing."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp

from lateetl_assets.intake.batch import LACKED, SourceColumn
from lateetl_assets.intake.values.headers import Wanted, header_key
from lateetl_assets.intake.values.reading import first_reason
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.types import ColumnType
from lateetl_assets.warehouse.sql import Sql, sql, text, union_all

# Kafka Connect's description of each column, by its name.
Schema = Mapping[str, Mapping[str, Any]]
# Each by its text in the events. An event with none has the empty text.
Schemas = Mapping[str, Schema | None]

DECIMAL = "org.apache.kafka.connect.data.Decimal"
_PLAIN = "plain_cell($cell)"
_DECODERS = {
    DECIMAL: "decimal_cell($cell, $scale)",
    "org.apache.kafka.connect.data.Date": "date_cell($cell)",
    "org.apache.kafka.connect.data.Timestamp": "timestamp_cell($cell, 1000000)",
    "org.apache.kafka.connect.data.Time": "time_cell($cell, 1000000)",
    "io.debezium.time.Date": "date_cell($cell)",
    "io.debezium.time.Timestamp": "timestamp_cell($cell, 1000000)",
    "io.debezium.time.MicroTimestamp": "timestamp_cell($cell, 1000)",
    "io.debezium.time.NanoTimestamp": "timestamp_cell($cell, 1)",
    "io.debezium.time.Time": "time_cell($cell, 1000000)",
    "io.debezium.time.MicroTime": "time_cell($cell, 1000)",
    "io.debezium.time.NanoTime": "time_cell($cell, 1)",
    "io.debezium.time.IsoDate": "zoneless_cell($cell)",
    "io.debezium.time.IsoTime": "zoneless_cell($cell)",
    "io.debezium.time.IsoTimestamp": "zoneless_cell($cell)",
}
_WITHOUT_SCHEMA = {"date": "date_cell($cell)", "timestamp": "timestamp_cell($cell, 1000)"}


class _Doubt(NamedTuple):
    """How a value with no schema can be ambiguous, and the connector's setting that prevents it."""

    is_doubtful: str
    clears_column: str
    cause: str
    setting: str


_TO_SEND_ALL = "Set the table's REPLICA IDENTITY to FULL"
_UNIT_UNKNOWN = "is a time whose unit only the schema tells", "time.precision.mode=isostring"
_DOUBTS = {
    "date": _Doubt("NOT is_day($cell)", "FALSE", *_UNIT_UNKNOWN),
    "timestamp": _Doubt("NOT is_microseconds($cell)", "FALSE", *_UNIT_UNKNOWN),
    "number": _Doubt(
        "is_json_string($cell) AND may_be_base64($cell)",
        "is_json_string($cell) AND NOT may_be_base64($cell)",
        "may be a decimal in base64, whose scale only the schema tells",
        "decimal.handling.mode=string",
    ),
}
_FIRST_DOUBT = """
    SELECT datafeed_key, $place, min(_line) FILTER ($doubt), arg_min($cell ->> '$', _line) FILTER ($doubt)
    FROM $rows AS event WHERE fields = '' AND _fault IS NULL AND NOT _deleted AND NOT is_unavailable($cell)
    GROUP BY datafeed_key HAVING bool_or($doubt) AND NOT coalesce(bool_or($proof), FALSE)
"""


@lru_cache(maxsize=64)
def schema_of(fields: str) -> Schema | None:
    """A damaged schema describes no column, so nothing is decoded by it."""
    try:
        return {each["field"]: each for each in json.loads(fields)} if fields else None
    except (ValueError, TypeError, KeyError):
        return {}


def scale_of(described: Mapping[str, Any]) -> int | None:
    try:
        return int(described["parameters"]["scale"])
    except (ValueError, TypeError, KeyError):
        return None


def decoded(column: SourceColumn, declared: ColumnType | None, schemas: Schemas) -> Sql:
    """A column's JSON values as text. The schema may change from one line to the next."""

    def by(schema: Schema | None) -> Sql:
        if schema is None:
            return sql(_WITHOUT_SCHEMA.get(declared.kind if declared else "", _PLAIN), cell=column.name)
        described = schema.get(column.header, {})
        decoder = _DECODERS.get(str(described.get("name")), _PLAIN)
        return sql(decoder, cell=column.name, scale=scale_of(described))

    value = _by_schema({fields: by(schema) for fields, schema in schemas.items()})
    return sql("CASE WHEN NOT is_unavailable($cell) THEN $value END", cell=column.name, value=value)


def typed_cells(columns: Sequence[SourceColumn], schemas: Schemas) -> Sql:
    """Each cell's mark: see `Record`. No spelling is applied to a number or a date as such."""

    def is_text(column: SourceColumn, schema: Schema | None) -> Sql:
        is_decimal = schema and schema.get(column.header, {}).get("name") == DECIMAL
        return sql("FALSE" if is_decimal else "is_json_string($cell)", cell=column.name)

    texts = [_by_schema({fields: is_text(c, schema) for fields, schema in schemas.items()}) for c in columns]
    marks = """joined(
        CASE WHEN $cell IS NULL OR is_unavailable($cell) THEN $lacked WHEN $is_text THEN '0' ELSE '1' END
    )"""
    return sql(marks, cell=[each.name for each in columns], lacked=text(LACKED), is_text=texts)


def lost_value(columns: Sequence[SourceColumn], feed: Feed) -> Sql:
    """Why an event is rejected for an unavailable value, if the event before it cannot supply that."""
    whole = Wanted(
        replace(feed, fields=tuple(each for each in feed.fields if not each.may_lack), filter=None)
    )
    read, faults = Wanted(feed).keys, []
    for column in columns:
        key = header_key(column.header)
        if key in read or (feed.values and feed.values.takes_other_columns):
            # A creation lacks a value when a key has changed, and then the value is under the old key.
            is_lost = "is_unavailable($cell) AND NOT _deleted AND ($is_whole OR op <> 'u')"
            why = f"{column.header} is unavailable, and cannot be taken from an earlier event. {_TO_SEND_ALL}"
            faults.append(
                (sql(is_lost, cell=column.name, is_whole=key in whole.keys or not feed.is_partial), text(why))
            )
    return first_reason(faults)


def doubts(
    space: Workspace, rows: Sql, declared: Mapping[SourceColumn, ColumnType | None]
) -> Iterator[tuple[int, str]]:
    """The deliveries whose events have no schema and need one, and why."""
    kinds = [(c, "number" if kind.is_number else kind.kind) for c, kind in declared.items() if kind]
    checked = [(column, _DOUBTS[kind]) for column, kind in kinds if kind in _DOUBTS]
    queries = [
        sql(
            _FIRST_DOUBT,
            rows=rows,
            place=n,
            cell=column.name,
            doubt=sql(doubt.is_doubtful, cell=column.name),
            proof=sql(doubt.clears_column, cell=column.name),
        )
        for n, (column, doubt) in enumerate(checked)
    ]
    found = space.rows(union_all(queries)) if queries else []
    for key, place, line, value in sorted(found, reverse=True):
        column, doubt = checked[place]
        fix = f"Set `value.converter.schemas.enable=true` or `{doubt.setting}` for the connector"
        yield key, f"on line {line}, {column.header}: {value[:100]!r} {doubt.cause}. {fix}"


def _by_schema(values: Mapping[str, Sql]) -> Sql:
    usual = next(iter(values.values()), sql("CAST(NULL AS VARCHAR)"))
    others = [exp.If(this=text(fields), true=value) for fields, value in values.items() if value != usual]
    return exp.Case(this=exp.column("fields"), ifs=others, default=usual) if others else usual
