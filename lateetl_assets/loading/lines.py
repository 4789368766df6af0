"""Rows reduced to what it takes to recognise them: one for each line of a delivery."""

from collections.abc import Collection, Sequence

from lateetl_assets.intake.values.raw import STORED_KEY, TEXT_KEY, has_key, without_spelling
from lateetl_assets.loading.stores import Store
from lateetl_assets.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP, table_columns
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, select, sql, template, text

IS_BAD = "_rejection IS NOT NULL OR _is_filtered"
LINE_COLUMNS = table_columns(
    datafeed_key=INTEGER,
    _line=INTEGER,
    # Where its values are.
    first_key=INTEGER,
    first_line=INTEGER,
    content=TEXT,
    unit=TEXT,
    slot=TEXT,
    since=TIMESTAMP,
    # good, rejected or filtered.
    kind=TEXT,
    is_deletion=BOOLEAN,
    # How many stored rows it gives.
    weight=INTEGER,
    # In a snapshot: the first part of its unit, and the fields of a malformed row between commas.
    label=TEXT,
    fields=TEXT,
)


def textless_among(store: Store, rows: Sql) -> str | None:
    """The values of the rows that a change of model set aside when their text was gone, if there are any."""
    state = store.execution.table_state
    if not (state.rejected or state.filtered or state.replay_before):
        return None
    as_stored = where(rows, "$it", it=has_key("_raw", STORED_KEY))
    found = select({"_said": _spelled(store.likeness.values)}, as_stored)
    textless = store.engine.work_table("textless", found)
    return textless.name if textless else None


def lines_of(store: Store, rows: Value, textless: str | None = None) -> Sql:
    """`rows` are shaped as staged rows are."""
    table, likeness = store.table, store.likeness
    said = _spelled(likeness.values)
    # A member that the filter leaves out of a snapshot is not in it.
    has_unit = sql(
        "$has_units AND all_of($part IS NOT NULL) AND NOT ($ignores_filtered AND _is_filtered)",
        has_units=bool(likeness.unit),
        part=likeness.placed_by,
        ignores_filtered=table.is_snapshot and table.name in store.execution.warehouse.star.dimensions,
    )
    lines = template(
        "loading/lines",
        rows=rows,
        said=said,
        is_textless=bool(textless) and sql("$said IN (SELECT _said FROM $it)", said=said, it=textless),
        value=_spelled(comparable(likeness.per_value)),
        written=without_spelling("_raw"),
        has_unit=has_unit,
        unit=_spelled(comparable(likeness.unit)),
        stage=_spelled(comparable(likeness.stage)),
        since=likeness.since,
        deleted=table.declared.deleted,
        label=cast(likeness.unit[0] if table.is_snapshot else None, TEXT),
        fields=_fields() if table.is_snapshot else cast(None, TEXT),
    )
    if not likeness.per_value:
        return lines
    others = [each for each in LINE_COLUMNS if each.name not in ("content", "weight")]
    whole = """
        SELECT $other, md5(string_agg(content, '' ORDER BY content)) AS content, count(*) AS weight
        FROM $lines AS line GROUP BY $other
    """
    return sql(
        "SELECT $column FROM $whole AS line", column=LINE_COLUMNS, whole=sql(whole, other=others, lines=lines)
    )


def adopted_lines(store: Store, keys: Collection[int]) -> Sql:
    """Adopted history has times and deletions that its columns do not show."""
    own: dict[str, Value] = {each.name: sql("line.$it", it=each) for each in LINE_COLUMNS}
    own |= {"since": sql("record._effective_at"), "is_deletion": sql("record._is_deleted")}
    joined = """
        SELECT $value AS $name FROM $lines AS line
        JOIN $records AS record ON record.datafeed_key = line.datafeed_key AND record._line = line._line
    """
    lines = lines_of(store, store.received(keys))
    return sql(joined, value=[*own.values()], name=[*own], lines=lines, records=store.table.stored)


def _spelled(values: Sequence[Sql]) -> Sql:
    """Each value goes with its length, so that no text can pass for a separator."""
    texts = [cast(each, TEXT) for each in values]
    return sql("joined(coalesce(CAST(length($text) AS VARCHAR) || ':' || $text, '-'))", text=texts)


def _fields() -> Sql:
    fields = sql("_raw")
    for mark in ("\\t", "\\", '"', ";", "|", ", ", " ,"):
        fields = sql("replace($fields, $mark, ',')", fields=fields, mark=text(mark))
    return sql("CASE WHEN $has_text THEN $fields END", has_text=has_key("_raw", TEXT_KEY), fields=fields)
