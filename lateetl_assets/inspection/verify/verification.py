"""Applies the rules to the chosen tables, and gathers what they find."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import get_args

from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.status import behind, model_changed
from lateetl_assets.inspection.verify.accounting import accounting_rules
from lateetl_assets.inspection.verify.dimensions import dimension_rules, shared_rules
from lateetl_assets.inspection.verify.facts import fact_rules
from lateetl_assets.inspection.verify.rules import Finding, Rule, RuleName, findings
from lateetl_assets.model.base import choices
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.warehouse.opening import Warehouse

RULES = get_args(RuleName)


@dataclass
class Verification:
    findings: list[Finding] = field(default_factory=list)
    # Table -> how many rules were checked.
    checked: dict[str, int] = field(default_factory=dict)
    # Table -> what its next load will catch up with. That is no failure.
    behind: dict[str, list[str]] = field(default_factory=dict)
    # Why nothing could be checked.
    skipped: str | None = None
    # The tables were held to the model of the last load, which the model file no longer is.
    model_changed: bool = False

    @property
    def ok(self) -> bool:
        return not self.findings


def verify(
    warehouse: Warehouse, tables: Collection[str] | None = None, rules: Collection[str] | None = None
) -> Verification:
    """Check some tables or all, by the rules of some names (such as `accounting`) or all."""
    names = {table.name for table in choose_tables(warehouse.star, tables)}
    for name in rules or ():
        if name not in RULES:
            raise UsageError(f"{name!r} is not a rule. {choices(name, RULES)}")
    if (applied := applied_star(warehouse)) is None:
        return Verification(skipped="nothing has been loaded yet")
    result = Verification(model_changed=model_changed(warehouse))
    warehouse = replace(warehouse, star=applied)
    if not (chosen := [table for name, table in applied.tables.items() if tables is None or name in names]):
        return replace(result, skipped="no such table has been loaded yet")
    for table in chosen:
        if lagging := behind(table, warehouse.state):
            result.behind[table.name] = lagging
    planned = [rule for table in chosen for rule in _rules(table, warehouse)]
    planned += shared_rules() if tables is None else ()
    planned = [rule for rule in planned if rules is None or rule.name in rules]
    result.checked = dict(Counter(rule.table for rule in planned))
    result.findings = findings(planned, warehouse.engine)
    return result


def _rules(table: StarTable, warehouse: Warehouse) -> Iterator[Rule]:
    yield from accounting_rules(table, warehouse.state)
    if isinstance(table, FactTable):
        yield from fact_rules(table, warehouse.state)
    else:
        yield from dimension_rules(table, warehouse)
