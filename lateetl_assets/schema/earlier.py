"""The star as it stood at an earlier time, in the columns that it has now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.companions import companions
from lateetl_assets.changes.replaced import Past, first_change_key, last_change_key
from lateetl_assets.errors import UsageError
from lateetl_assets.model.base import choices
from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import table_definitions
from lateetl_assets.schema.views import views
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, sql


@dataclass(frozen=True)
class EarlierState:
    star: Star
    # It has the changes up to this key.
    key: int

    @classmethod
    def at(cls, warehouse: Warehouse, time: datetime | None) -> "EarlierState":
        """After the runs that had started by then, so never half of one. With no time, as it is now."""
        if (star := applied_star(warehouse)) is None:
            raise UsageError("nothing has been loaded yet. Run `lateetl load`")
        key, opening_key = last_change_key(warehouse.state), first_change_key(warehouse.state)
        if key < opening_key:
            raise UsageError("no changes are kept until the warehouse is upgraded. Run `lateetl load`")
        if time is None:
            return cls(star, key)
        bounds = """
            SELECT min(CASE WHEN started_at > $time THEN execution_key END),
                max(CASE WHEN execution_key <= $opening_key THEN started_at END)
            FROM $audit
        """
        [(later, opened_at)] = warehouse.engine.rows(
            sql(bounds, audit=AUDIT, time=time, opening_key=opening_key)
        )
        if later is not None and later <= opening_key:
            start = f"Its changes start with its upgrade, at {opened_at} UTC"
            raise UsageError(f"the warehouse cannot be read as of {time}. {start}")
        return cls(star, key if later is None else later - KEYS_PER_EXECUTION)

    @cached_property
    def tables(self) -> dict[str, Sql]:
        """A query for each fact, dimension and bridge. Queues, rejects and the like have no past."""
        tables = {each.name: where(each.name, "true") for each in table_definitions(self.star)}
        tables[AUDIT] = where(AUDIT, "execution_key <= $key", key=self.key)
        tables |= {past.present: past.rows_at(self.key) for past in map(Past.of, self.star.tables.values())}
        tables |= {each.table: each.rows_at(self.key) for each in companions(self.star)}
        # A role of the calendar may be a view of a view.
        of_star = {
            name: view for name, view in views(self.star).items() if name.startswith(("dim_", "fact_"))
        }
        for name, view in of_star.items():
            for table in [*_tables_read(view)]:
                _replace(table, exp.Subquery(this=tables[table.name].copy()))
            tables[name] = view
        return {name: query for name, query in tables.items() if not name.startswith("lateetl_")}

    def reading(self, query: Sql) -> Sql:
        """A user's query, turned to these tables. Its own names cannot hide those that they are made from."""
        query, known = query.copy(), {name.lower(): rows for name, rows in self.tables.items()}
        steps: dict[str, exp.CTE] = {}
        for table in [*_tables_read(query)]:
            if (name := table.name.lower()) not in known or table.db.lower() not in ("", "main"):
                raise UsageError(f"{exp.table_name(table)} has no earlier states. {choices(name, known)}")
            step = exp.to_identifier(f"lateetl_earlier_{name}")
            steps[name] = exp.CTE(this=known[name].copy(), alias=exp.TableAlias(this=step))
            _replace(table, exp.Table(this=step.copy()))
        if steps:
            own = query.args.get("with_") or exp.With()
            own.set("expressions", [*steps.values(), *own.expressions])
            query.set("with_", own)
        return query


def _tables_read(query: Sql) -> Iterator[exp.Table]:
    return (
        each for each in query.find_all(exp.Table) if each.db or each.name.lower() not in _steps_seen_by(each)
    )


def _steps_seen_by(part: Sql) -> Iterator[str]:
    while parent := part.parent:
        if isinstance(parent, exp.With):
            steps = parent.expressions[: (part.index or 0) + parent.recursive]
        else:
            steps = parent.ctes if isinstance(parent, exp.Query) and part.arg_key != "with_" else []
        yield from (step.alias.lower() for step in steps)
        part = parent


def _replace(table: exp.Table, relation: exp.Table | exp.Subquery) -> None:
    """Its alias, joins, sample and pivots stay."""
    for key, value in table.args.items():
        if key not in ("this", "db", "catalog"):
            relation.set(key, value)
    if not relation.alias:
        relation.set("alias", exp.TableAlias(this=table.this.copy()))
    table.replace(relation)
