"""Keys that stand for other members: where each chain of them ends, and which would close a circle."""

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import restamped
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.model.dimension_table import AliasTable, Link
from lateetl_assets.model.layout import Columns
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Hole, Sql, Value, comparable, sql, template


def resolve_chains(aliases: AliasTable, execution: Execution) -> str:
    """Reject the newest alias of each circle, until there is none. Gives a table of where the chains end.

    Every record is judged again, so one that was rejected comes into force when its circle is broken.
    """
    engine, holes = execution.engine, _holes(aliases)
    ranked = engine.work_table("aliases", template("dimensions/rank_aliases", **holes)).name
    while True:
        chains, has_circles = _follow(aliases, ranked, engine)
        if not has_circles:
            break
        engine.delete(ranked, ["_since"], template("dimensions/closing_aliases", chains=chains, **holes))
    stamp = restamped("audit_key", execution.key)
    engine.run(template("dimensions/judge_aliases", ranked=ranked, stamp=stamp, **holes))
    return chains


def point_aliases(aliases: AliasTable, chains: str, execution: Execution) -> int:
    """Give each alias the end of its chain, and say how many that changed."""
    holes = _holes(aliases) | {"table": aliases.table, "surrogate_key": aliases.surrogate_key}
    stamp = restamped("updated_audit_key", execution.key)
    pointing = template("dimensions/point_aliases", chains=chains, final=aliases.final, stamp=stamp, **holes)
    return execution.engine.run(pointing)


def with_members(aliases: AliasTable, rows: Value, named: Columns, key: Columns) -> Sql:
    """Add `key`: that of the member for which the columns `named` stand."""
    return _resolved(aliases, rows, sql("naming.*"), named, key)


def resolved_entries(link: Link) -> Value:
    """The lists of a group's entries, each under the key of the member for which it stands."""
    lists, key = link.target.entry_lists, entry_key(link.target)
    if link.aliases is None:
        return lists
    kept = [sql("naming.$name", name=name) for name in ("signature", "role", "rank", "weight")]
    return _resolved(link.aliases, lists, kept, key, key)


def _resolved(aliases: AliasTable, rows: Value, kept: Hole, named: Columns, key: Columns) -> Sql:
    query = """
        SELECT $kept, coalesce(alias.$final, naming.$named) AS $key
        FROM $rows AS naming
        LEFT JOIN $aliases AS alias ON alias.is_current AND all_of(alias.$own = naming.$compared)
    """
    return sql(
        query,
        rows=rows,
        kept=kept,
        named=named,
        compared=comparable(named),
        key=key,
        aliases=aliases.table,
        own=comparable(aliases.key),
        final=aliases.final,
    )


def _follow(aliases: AliasTable, ranked: str, engine: Engine) -> tuple[str, bool]:
    """Each round doubles how far every alias has been followed. Also says whether any never ends."""
    holes, steps, unended = _holes(aliases), 1, None
    chains = engine.work_table("chains", template("dimensions/standing_aliases", ranked=ranked, **holes)).name
    while True:
        chains = engine.work_table(
            "chains", template("dimensions/double_chains", chains=chains, **holes)
        ).name
        steps, before, unended = steps * 2, unended, engine.count(where(chains, "_may_go_on"))
        # No chain has ended in this round, and each of the rest has been all the way round its circle.
        if not unended or (unended == before and steps >= unended):
            return chains, bool(unended)


def _holes(aliases: AliasTable) -> dict[str, Hole]:
    return {
        "records": aliases.records,
        "key": aliases.key,
        "compared_key": comparable(aliases.key),
        "to": aliases.to,
        "compared_to": comparable(aliases.to),
    }
