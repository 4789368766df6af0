"""When a path's bytes change, the rows that it already had are not received afresh.

They count as duplicates and keep their place, so mending January's file does not undo February's correction.
"""

from collections.abc import Mapping, Sequence

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.ledger import GONE, GONE_COLUMNS, SET_ASIDE, Ledger, Receipt
from lateetl_assets.facts.stored import recall
from lateetl_assets.intake.contract import Delivery
from lateetl_assets.model.tables import POSITION, Columns, FactTable, StarTable
from lateetl_assets.model.types import INTEGER, table_columns
from lateetl_assets.warehouse.engine import Row, values
from lateetl_assets.warehouse.relations import among, is_in, where
from lateetl_assets.warehouse.sql import Sql, Value, comparable, numbered, select, sql, template, text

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


class Repeats:
    def __init__(
        self,
        table: StarTable,
        pairs: list[tuple[int, int]],
        receipts: Mapping[int, Receipt],
        execution: Execution,
    ) -> None:
        self._table, self._pairs, self._receipts, self._execution = table, pairs, receipts, execution

    def without_repeated_rows(self, rows: Sql) -> Sql:
        table = self._table
        is_earlier = is_in("datafeed_key", (old for old, _ in self._pairs))
        if isinstance(table, FactTable):
            stored = where(table.rows, "$is_earlier AND _state <> 'rejected'", is_earlier=is_earlier)
            matches = self._match(rows, recall(table, stored), comparable(table.given), _together(table))
        else:
            had = where(table.records, "$is_earlier", is_earlier=is_earlier)
            matches = self._match(rows, had, table.given, POSITION)
        for key, gone in self._count(matches, "NOT is_new AND NOT is_paired"):
            self._receipts[key].gone += gone
        return template("loading/without_repeats", rows=rows, matches=matches)

    def without_repeated_rejects(self, rows: Sql) -> Sql:
        had = where(SET_ASIDE, "table_name = $table", table=text(self._table.name))
        matches = self._match(rows, select({"_raw": "raw"}, had, keep_all=True), ["_raw"], POSITION)
        return template("loading/without_repeats", rows=rows, matches=matches)

    def _match(self, rows: Sql, had: Sql, compared: Sequence[Value], unit: Columns) -> str:
        engine, name, forgets = self._execution.engine, text(self._table.name), not is_log(self._table)
        is_successor = is_in("datafeed_key", {new for _, new in self._pairs})
        pairing = template(
            "loading/repeats",
            had=had,
            has=where(rows, "$is_successor", is_successor=is_successor),
            lineage=values(_LINEAGE, self._pairs),
            gone=where(GONE, "table_name = $name AND $forgets", name=name, forgets=forgets),
            compared=compared,
            value=numbered("value", compared),
            unit=comparable(unit),
            part=numbered("part", unit),
        )
        matches = engine.work_table("repeats", pairing).name
        for key, repeated in self._count(matches, "is_new AND is_repeat"):
            self._receipts[key].repeated += repeated
        if forgets:
            engine.insert(GONE, GONE_COLUMNS, template("loading/gone_rows", matches=matches, table=name))
        return matches

    def _count(self, matches: str, condition: str) -> list[Row]:
        counting = "SELECT successor_key, count(*) FROM $rows AS matched GROUP BY successor_key"
        return self._execution.engine.rows(sql(counting, rows=where(matches, condition)))


def gone_rows(fact: FactTable, successors: Sequence[int]) -> Sql:
    """The stored rows that these deliveries no longer have, for the facts whose states depend on that."""
    condition = "table_name = $name AND $is_new"
    gone = where(GONE, condition, name=text(fact.name), is_new=is_in("successor_key", successors))
    return among(fact.rows, POSITION, gone)


def _together(fact: FactTable) -> Columns:
    """Rows that make sense only as a whole are repeats only if the whole is unchanged."""
    if fact.declared.append_only or not (fact.editions or any(link.across_rows for link in fact.groups)):
        return POSITION
    return tuple(column for column in fact.unit if column in fact.given)
