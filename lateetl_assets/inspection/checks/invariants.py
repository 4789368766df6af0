"""Checks that recompute a promise from the tables, by the rules of `verify` that are cheap enough."""

from collections.abc import Mapping, Sequence

from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.survey import Survey
from lateetl_assets.inspection.selections import FACT_STATES
from lateetl_assets.inspection.verify.accounting import deliveries_rule, totals_rule
from lateetl_assets.inspection.verify.dimensions import interval_rules
from lateetl_assets.inspection.verify.rules import Finding, findings
from lateetl_assets.schema.applied import applied_star

_NOT_LOADED = Measurement(False, {}, "It cannot be checked, because it has not been loaded yet. Run a load")


def accounting(survey: Survey) -> Measurement:
    """The rows are counted by state. Only if that shows a fault are they counted by delivery, to place it."""
    applied = applied_star(survey.warehouse)
    if not (fact := applied and applied.facts.get(survey.table.name)):
        return _NOT_LOADED
    figures = {term: survey.state.totals.get(term, 0) for term in ("received", *FACT_STATES)}
    found = findings([totals_rule(fact, survey.warehouse.state)], survey.engine)
    if found or figures["received"] != sum(figures[state] for state in FACT_STATES):
        found += [each for each in findings([deliveries_rule(fact)], survey.engine) if each not in found]
    return _measurement(found, figures, "Every row is accounted for")


def intervals(survey: Survey) -> Measurement:
    applied = applied_star(survey.warehouse)
    if not (dimension := applied and applied.dimensions.get(survey.table.name)):
        return _NOT_LOADED
    found = findings(interval_rules(dimension), survey.engine)
    return _measurement(found, {"versions": survey.visible_count}, "No gap and no overlap")


def _measurement(found: Sequence[Finding], figures: Mapping[str, int], all_is_well: str) -> Measurement:
    return Measurement(
        not found,
        {**figures, "offences": sum(each.count for each in found)},
        ". ".join(map(str, found)) or all_is_well,
        [{"subject": key, "offences": count} for each in found for key, count in each.worst.items()],
        "`lateetl verify`",
    )
