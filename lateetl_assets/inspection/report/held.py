"""A table's rows that are kept out of its figures or stand on a placeholder, and how much they hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.inspection.missing import MissingKeys
from lateetl_assets.inspection.selections import entries, visible_rows
from lateetl_assets.inspection.stand_ins import can_be_unknown, on_inferred, on_unknown
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.schema.waiting import measures, queued_rows
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, select, sql, template, text, union_all


@dataclass(frozen=True)
class Held:
    rows: int
    # Of each measure. A row counts once, however many keys it lacks.
    totals: dict[str, Any]
    keys: MissingKeys | None


def held(warehouse: Warehouse, table: StarTable) -> dict[str, Held]:
    """Under `queued`, `inferred`, `unknown` and `discarded`, leaving out those with no rows."""
    found = {}
    for kind, rows, report in _kinds(warehouse, table):
        query = "SELECT count(*) AS _rows, sum($measure) AS $measure FROM $rows AS held"
        [totals] = entries(warehouse.engine, sql(query, measure=measures(table), rows=rows))
        if count := totals.pop("_rows"):
            found[kind] = Held(count, totals, report)
    return found


def _kinds(warehouse: Warehouse, table: StarTable) -> Iterator[tuple[str, Sql, MissingKeys | None]]:
    counts = warehouse.state.of(table.name).counts
    if counts.get("queued"):
        yield "queued", queued_rows(table), MissingKeys.of_queue(warehouse, table)
    if isinstance(table, FactTable) and counts.get("active"):
        links = [each for each in table.lookups if isinstance(each, Link) and each.policy.may("infer")]
        inferred = {each.name: on_inferred(table, each) for each in links}
        unknown = {each.name: on_unknown(table, each) for each in table.lookups if can_be_unknown(each)}
        for kind, indicator, lacking in (
            ("inferred", Indicator.has_inferred_member, inferred),
            ("unknown", Indicator.has_unknown_member, unknown),
        ):
            rows = where(visible_rows(table), "$flag <> 0", flag=flags_of("audit_key", indicator))
            yield kind, rows, MissingKeys(warehouse, table, _report(table, lacking)) if lacking else None
    if counts.get("discarded"):
        yield "discarded", where(table.stored, "_state = 'discarded'"), None


def _report(fact: FactTable, rows_by_reference: Mapping[str, Sql]) -> Sql:
    summed: Sequence[str] = measures(fact)
    columns: dict[str, Value] = {name: name for name in (*summed, "_received_at", "_missing_key")}
    rows = union_all(
        select(columns | {"_reference": text(name)}, each) for name, each in rows_by_reference.items()
    )
    return template("schema/waiting", held=rows, measure=summed, total=[f"total_{name}" for name in summed])
