"""A header's amount, spread over its active lines."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.model.tables import FactTable, Share
from lateetl_assets.warehouse.engine import WorkTable
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, select, sql, template, union_all


def allocate(
    fact: FactTable, share: Share, changed: WorkTable | None, former_rows: list[Value], execution: Execution
) -> WorkTable:
    """Add new shares to the rows that are about to be written, for each header that these rows touch."""
    columns: dict[str, Value] = {column.name: column for column in fact.columns}
    due = select(columns, changed.name if changed else where(fact.rows, "false"))
    headers = union_all(
        select({each.name: each for each in share.over}, rows) for rows in (due, *former_rows)
    )
    staying = not_among(among(fact.rows, share.over, headers), fact.identity, due)
    lines = where(union_all([due.copy(), select(columns, staying)]), "_state = 'active'")
    spread = execution.engine.work_table("spread", _spread(fact, share, lines, execution)).name
    merged = union_all([select(columns, spread), not_among(due, fact.identity, spread)])
    return execution.engine.work_table("allocated", merged)


def _spread(fact: FactTable, share: Share, lines: Sql, execution: Execution) -> Sql:
    so_far = sql("round(CAST(_whole AS DOUBLE) * _fraction, $scale)", scale=share.part.type.scale)
    # A log's rows have no grain of their own, so what they say must decide who gets an odd cent.
    order = [column for column in fact.given if column.name not in fact.recoverable]
    return template(
        "facts/allocate",
        lines=lines,
        kept=[
            each
            for each in fact.columns
            if each.name not in (share.part.name, "audit_key", "created_audit_key")
        ],
        over=share.over,
        order=comparable(order if fact.declared.append_only else fact.grain),
        newest=fact.version_at,
        whole=share.whole,
        weight=share.weight or 1,
        part=share.part,
        so_far=cast(so_far, share.part.type),
        flags=sql("$flags | $allocated", flags=flags_of("audit_key"), allocated=int(Indicator.is_allocated)),
        first_key=execution.key,
    )
