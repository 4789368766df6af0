"""The rules for aliases: each chain ends where it is said to, and facts go there."""

from collections.abc import Iterator
from dataclasses import replace

from lateetl_assets.dimensions.aliases import with_members
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.inspection.status import behind
from lateetl_assets.inspection.verify.rules import Rule, offences
from lateetl_assets.model.dimension_table import AliasTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, comparable
from lateetl_assets.warehouse.state import State


def chains_rule(aliases: AliasTable) -> Rule:
    """An alias ends where the key that it leads to does."""
    is_alias = "is_current AND all_of($to IS NOT NULL) AND any_of($to <> $key)"
    standing = where(aliases.table, is_alias, to=comparable(aliases.to), key=comparable(aliases.key))
    wrong = _astray(aliases, standing, aliases.to, aliases.final)
    return Rule(aliases.name, "aliases", "keys whose aliases end elsewhere than they do", wrong)


def aliased_rules(fact: FactTable, state: State) -> Iterator[Rule]:
    rows = where(fact.rows, "_state IN ('active', 'superseded', 'queued')")
    for link in fact.links:
        if link.aliases and link.aliases.name not in behind(fact, state):
            wrong = _astray(link.aliases, rows, link.named, link.key)
            yield Rule(
                fact.name, "aliases", f"rows that do not follow the aliases of their {link.name}", wrong
            )


def _astray(aliases: AliasTable, rows: Sql, named: Columns, stored: Columns) -> Sql:
    due = tuple(replace(part, name=f"_due_{n}") for n, part in enumerate(stored))
    resolved, differs = with_members(aliases, rows, named, due), "any_of($due IS DISTINCT FROM $stored)"
    return offences(resolved, spelled_key(named), differs, due=comparable(due), stored=comparable(stored))
