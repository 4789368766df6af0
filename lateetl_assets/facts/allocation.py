"""A header's amount, spread over its active lines."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.model.tables import FactTable, Share
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, select, sql, template, union_all


def allocate(fact: FactTable, share: Share, former_rows: list[Value], execution: Execution) -> None:
    """Spread again for each header with a line that was written now, or that one of `former_rows` had."""
    written = where(fact.rows, "audit_key >= $first_key", first_key=execution.key)
    headers = union_all(
        select({each.name: each for each in share.over}, rows) for rows in (written, *former_rows)
    )
    lines = among(where(fact.rows, "_state = 'active'"), share.over, headers)
    if changed := execution.engine.work_table("allocated", _spread(fact, share, lines, execution)):
        execution.engine.replace(fact.rows, fact.columns, fact.identity, changed.name)


def _spread(fact: FactTable, share: Share, lines: Sql, execution: Execution) -> Sql:
    so_far = sql("round(CAST(_whole AS DOUBLE) * _fraction, $scale)", scale=share.part.type.scale)
    # A log's rows have no grain of their own, so what they say must settle who gets an odd cent.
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
        newest=[fact.version_at] if fact.version_at else [],
        whole=share.whole,
        weight=share.weight or 1,
        part=share.part,
        so_far=cast(so_far, share.part.type),
        flags=sql("$flags | $allocated", flags=flags_of("audit_key"), allocated=int(Indicator.is_allocated)),
        first_key=execution.key,
    )
