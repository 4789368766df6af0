"""When a path's bytes change, the rows that it already had are not received afresh.

They count as duplicates and keep their place, so mending January's file does not undo February's correction.
"""

from collections.abc import Mapping, Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.audit.ledger import GONE, GONE_COLUMNS, SET_ASIDE, Ledger, Receipt
from lateetl_assets.facts.stored import recall
from lateetl_assets.intake.contract import Delivery
from lateetl_assets.model.tables import POSITION, Columns, FactTable, StarTable
from lateetl_assets.model.types import INTEGER, TEXT, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.relations import among, is_in, not_among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    node,
    numbered,
    select,
    sql,
    template,
    text,
    union_all,
)

_LINEAGE = table_columns(datafeed_key=INTEGER, successor_key=INTEGER)


def is_log(table: StarTable) -> bool:
    """A log never counts a row twice, even if its file was cut short in between or copied to a new name."""
    return isinstance(table, FactTable) and table.declared.append_only and not table.declared.replace_by


def copies(table: StarTable, deliveries: Sequence[Delivery], ledger: Ledger) -> set[int]:
    """The deliveries of a log whose bytes it has already had. A date in the path makes a file its own."""
    if not (isinstance(table, FactTable) and is_log(table) and table.declared.event_at):
        return set()
    loaded = (ledger.datafeeds[each.datafeed_key] for each in ledger.receipts(table.name, "loaded"))
    first = {(each.source, each.checksum): each.key for each in loaded}
    return {
        each.datafeed_key
        for each in deliveries
        if first.setdefault((each.landed.source, each.checksum), each.datafeed_key) != each.datafeed_key
    }


def lineage(table: StarTable, deliveries: Sequence[Delivery], ledger: Ledger) -> list[tuple[int, int]]:
    """Pairs of a loaded delivery and the new one that succeeds it."""
    loaded = [ledger.datafeeds[each.datafeed_key] for each in ledger.receipts(table.name, "loaded")]
    successors = {(each.landed.source, each.landed.path): each.datafeed_key for each in deliveries}
    pairs = {(old.key, key) for old in loaded if (key := successors.get((old.source, old.path)))}
    if isinstance(table, FactTable) and is_log(table) and table.declared.event_at:
        # The rows of a copy are stored under its original's path.
        originals = {each.checksum: each.path for each in reversed(loaded)}
        sources = {(originals[ledger.datafeeds[old].checksum], new) for old, new in pairs}
        by_path: dict[str, list[int]] = {}
        for each in loaded:
            by_path.setdefault(each.path, []).append(each.key)
        pairs |= {(old, new) for path, new in sources for old in by_path[path]}
    return sorted(pairs)


def find_repeats(
    table: StarTable, good: Sql, bad: Sql, pairs: list[tuple[int, int]], execution: Execution
) -> str:
    """Pair the rows that these paths had with those that they have, and record which are gone."""
    engine, name, forgets = execution.engine, text(table.name), not is_log(table)
    is_earlier = is_in("datafeed_key", (old for old, _ in pairs))
    is_successor = is_in("datafeed_key", {new for _, new in pairs})
    had = _had(table, is_earlier)
    has = [_side(table, good, is_good=True), _side(table, bad, is_good=False)]
    matches = engine.work_table(
        "repeats",
        template(
            "loading/repeats",
            had=union_all([_side(table, had[0], is_good=True), _side(table, had[1], is_good=False)]),
            has=where(union_all(has), "$is_successor", is_successor=is_successor),
            lineage=values(_LINEAGE, pairs),
            gone=where(GONE, "table_name = $name AND $forgets", name=name, forgets=forgets),
            value=numbered("value", _compared(table)),
            part=numbered("part", _together(table) or ()),
        ),
    ).name
    if forgets:
        engine.insert(GONE, GONE_COLUMNS, template("loading/gone_rows", matches=matches, table=name))
    return matches


def count_repeats(matches: str, receipts: Mapping[int, Receipt], execution: Execution) -> None:
    for key, repeated, gone in execution.engine.rows(template("loading/count_repeats", matches=matches)):
        receipts[key].repeated, receipts[key].gone = repeated, gone


def without_repeats(rows: Sql, matches: str) -> Sql:
    return not_among(rows, POSITION, where(matches, "is_new AND is_repeat"))


def _had(table: StarTable, is_earlier: Sql) -> tuple[Sql, Sql]:
    """The good and the bad rows of earlier deliveries, shaped as if they were staged."""
    set_aside = where(SET_ASIDE, "table_name = $name AND $earlier", name=text(table.name), earlier=is_earlier)
    stored = where(table.stored, "$earlier", earlier=is_earlier)
    good = where(stored, "_state <> 'rejected'")
    if isinstance(table, FactTable):
        good = recall(table, good)
    places = where(stored, "_state = 'rejected'")
    bad = template("loading/bad_rows", set_aside=set_aside, places=places, given=table.given)
    return select({"_flags": flags_of("audit_key")}, good, keep_all=True), bad


def _side(table: StarTable, rows: Sql, *, is_good: bool) -> Sql:
    """What a row is compared by: a good one by its values, and a bad one by its raw text."""
    compared, unit = _compared(table), _together(table)
    columns: dict[str, Value] = {column.name: column for column in POSITION}
    columns |= {"is_good": is_good, "raw": cast(None if is_good else "_raw", TEXT)}
    for name, value in zip(numbered("value", compared), compared, strict=True):
        columns[name] = value if is_good else None
    columns |= dict(zip(numbered("part", unit or ()), comparable(unit or ()), strict=True))
    # A bad row belongs to a set only if it holds a place there.
    grain = [each for each in table.grain if each in table.given] if isinstance(table, FactTable) else []
    is_placed = True if is_good else sql("NOT _is_filtered AND all_of($grain IS NOT NULL)", grain=grain)
    columns["is_alone"] = sql(
        "NOT ($has_sets AND $is_placed)", has_sets=unit is not None, is_placed=is_placed
    )
    return select(columns, rows)


def _compared(table: StarTable) -> list[Sql]:
    if isinstance(table, FactTable):
        return comparable(table.given)
    # A date that was written out confirms one that was only the default.
    defaulted = flags_of("_flags", Indicator.has_defaulted_date)
    by_default = sql(
        "$date IS NOT NULL AND $defaulted <> 0", date=table.declared.effective_at, defaulted=defaulted
    )
    return [*map(node, table.given), by_default]


def gone_rows(fact: FactTable, successors: Sequence[int]) -> Sql:
    """The stored rows that these deliveries no longer have, for the facts whose states depend on that."""
    condition = "table_name = $name AND $is_new"
    gone = where(GONE, condition, name=text(fact.name), is_new=is_in("successor_key", successors))
    return among(fact.rows, POSITION, gone)


def _together(table: StarTable) -> Columns | None:
    """Rows that make sense only as a set are repeats only if the whole set is unchanged."""
    if not isinstance(table, FactTable) or table.declared.append_only:
        return None
    is_set = table.editions or any(link.across_rows for link in table.groups)
    return tuple(column for column in table.unit if column in table.given) if is_set else None
