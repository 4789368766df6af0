"""Missing keys, for the people who must chase them: which matter most, and which source owes them."""

from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.inspection.selections import Entry, entries
from lateetl_assets.inspection.stand_ins import EMPTY_KEY
from lateetl_assets.model.dimension_table import Lookup
from lateetl_assets.model.tables import FactTable, HeaderLink, StarTable
from lateetl_assets.schema.waiting import measures, queued_rows, waiting
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import Sql, names_of, node, select, sql, template, text


@dataclass(frozen=True)
class MissingKeys:
    warehouse: Warehouse
    table: StarTable
    # With the columns of `waiting_<table>`.
    report: Sql

    @classmethod
    def of_queue(cls, warehouse: Warehouse, table: StarTable) -> "MissingKeys":
        return cls(warehouse, table, waiting(table))

    def foremost(self, shown: int) -> list[Entry]:
        """The keys that hold most rows, most of each measure, and have waited longest."""
        totals = (sql("-abs($total)", total=f"total_{name}") for name in measures(self.table))
        rank = "row_number() OVER (ORDER BY $order NULLS LAST, queued_rows DESC, waits_for, missing_key)"
        ranks = [sql(rank, order=each) for each in (sql("-queued_rows"), *totals, node("waiting_since"))]
        query = template(
            "inspection/foremost_keys",
            keys=self._keys,
            column=names_of(self._keys),
            best_rank=exp.func("least", *ranks, dialect="duckdb"),
            shown=shown,
        )
        return entries(self.warehouse.engine, query)

    @cached_property
    def by_source(self) -> dict[str, int]:
        """How many keys each source owes."""
        query = (
            "SELECT due_from, count(*) AS owed FROM $keys AS k GROUP BY due_from ORDER BY owed DESC, due_from"
        )
        return dict(self.warehouse.engine.rows(sql(query, keys=self._keys)))

    @property
    def count(self) -> int:
        return sum(self.by_source.values())

    @cached_property
    def _keys(self) -> Sql:
        """Each key `waits_for` something by name, and is `due_from` a source."""
        own = text(_owing(self.table))
        names, sources = [], [exp.If(this=sql("missing_key = $empty", empty=text(EMPTY_KEY)), true=own)]
        for lookup in self.table.lookups:
            is_its = sql("reference = $name", name=text(lookup.name))
            name = lookup.target.name if isinstance(lookup, HeaderLink) else lookup.name
            names.append(exp.If(this=is_its, true=text(name)))
            sources.append(exp.If(this=is_its.copy(), true=self._due_from(lookup)))
        columns = {
            "waits_for": exp.Case(ifs=names, default=node("reference")) if names else node("reference"),
            **{name: node(name) for name in names_of(self.report) if name != "reference"},
            "due_from": exp.Case(ifs=sources, default=own.copy()),
        }
        return select(columns, self.report)

    def _due_from(self, lookup: Lookup) -> Sql:
        """A member that was delivered, and is queued itself, is owed by whoever keeps it waiting."""
        target = self.warehouse.star.tables[lookup.target.name]
        own = text(_owing(target))
        if target.name == self.table.name or not self.warehouse.state.of(target.name).counts.get("queued"):
            return own
        key = target.declared_grain if isinstance(target, FactTable) else target.key
        ignores_case = any(part.ignore_case for part in key)
        spelled = "lower($key)" if ignores_case else "$key"
        return sql(
            "CASE WHEN $key IN (SELECT $queued_key FROM $queued AS queued) THEN $behind ELSE $own END",
            key=sql(spelled, key="missing_key"),
            queued_key=sql(spelled, key=spelled_key(key)),
            queued=queued_rows(target),
            behind=text(", ".join(MissingKeys.of_queue(self.warehouse, target).by_source)),
            own=own,
        )


def sources_of(table: StarTable) -> str:
    return ", ".join(dict.fromkeys(feed.source_name for feed in table.feeds))


def _owing(table: StarTable) -> str:
    """A partial fact can only begin with a source that gives its event time."""
    if isinstance(table, FactTable) and table.merge:
        dating = [feed for feed in table.feeds if any(f.dates_the_row and f.header for f in feed.fields)]
        return ", ".join(feed.source_name for feed in dating or table.feeds)
    return sources_of(table)
