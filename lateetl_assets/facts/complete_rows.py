"""Of a large delivery, the rows that lack nothing are written first, and by themselves.

That spares them the policies and the search for orphans. It also keeps together the rows that carry a natural
key or a reason, so those columns take no room elsewhere, and late members rewrite one stretch of the table.
"""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, sql

# As constants, what these rows have in common costs the later steps nothing.
_COMPLETE = """
    SELECT * REPLACE (false AS $missing, CAST(NULL AS VARCHAR) AS $applied)
    FROM $rows AS fact
    WHERE coalesce(all_of(NOT $missing AND $applied IS NULL), false)
"""
# One number says which of 32 lines are written, so the join has few rows to hold.
_UNWRITTEN = """
    WITH _blocks AS (
        SELECT datafeed_key, _line >> 5 AS block, bit_or(1 << (_line & 31)) AS lines
        FROM $written AS written
        GROUP BY datafeed_key, _line >> 5
    )
    SELECT fact.*
    FROM $rows AS fact
    LEFT JOIN _blocks ON _blocks.datafeed_key = fact.datafeed_key AND _blocks.block = fact._line >> 5
    WHERE coalesce(_blocks.lines, 0) & (1 << (fact._line & 31)) = 0
"""


def count_if_many(fact: FactTable, rows: Sql, execution: Execution) -> int:
    """0 where one pass is better. A wide row's values share a line, so they must be written together."""
    engine = execution.engine
    if fact.is_wide or not (fact.lookups and engine.many_rows):
        return 0
    return count if engine.are_many(count := engine.count(rows)) else 0


def complete(fact: FactTable, looked_up: Sql) -> Sql:
    """The rows that no policy applies to."""
    missing, applied = [each.missing for each in fact.lookups], [each.applied for each in fact.lookups]
    return sql(_COMPLETE, rows=looked_up, missing=missing, applied=applied)


def unwritten(fact: FactTable, rows: Sql, count: int, execution: Execution) -> Sql:
    """Those of the rows, `count` in all, that this execution has yet to write."""
    written = where(fact.rows, "audit_key >= $first_key", first_key=execution.key)
    engine, rest = execution.engine, sql(_UNWRITTEN, rows=rows, written=written)
    return rest if engine.are_many(count) else where(engine.work_table("rest", rest).name, "true")
