"""Checks on what became of the rows and files that were delivered."""

from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.inspection.checks.check import Measurement
from lateetl_assets.inspection.checks.survey import Survey
from lateetl_assets.inspection.rejects import by_reason, discards_by_reason, standing_rejects
from lateetl_assets.inspection.selections import visible_rows
from lateetl_assets.inspection.wording import percent
from lateetl_assets.model.quality import IndicatorLimit
from lateetl_assets.model.tables import FactTable
from lateetl_assets.schema.views import discarded_by_policy
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import sql

# For each count that a load keeps: the column that marks its rows, and what those are.
MARKED = {
    "conflicts": ("_is_conflict", "Rows that replaced a different row of their grain, version and file"),
    "held_back": ("_is_held_back", "Corrections of active facts that are queued, discarded or rejected"),
}


def indicators(limit: IndicatorLimit, survey: Survey) -> Measurement:
    stamp = "audit_key" if isinstance(survey.table, FactTable) else "updated_audit_key"
    is_set = {str(each.name): sql("$bit <> 0", bit=flags_of(stamp, each)) for each in Indicator}
    is_flagged = sql("$flags <> 0", flags=flags_of(stamp))
    found = dict(zip(is_set, survey.among_visible(is_flagged, [*is_set.values()]), strict=True))
    figures: dict[str, int | float] = {f"{name}_rate": each.rate for name, each in found.items()}
    figures |= {f"{name}_last_load_rate": each.last_load_rate for name, each in found.items()}
    excess = {name: rate for name, rate in limit.limits.items() if not found[name].is_within(rate)}
    if not excess:
        rates = ", ".join(f"{name} {percent(each.rate)}" for name, each in found.items() if each.rows)
        return Measurement(True, figures, rates or "No row has an indicator")
    rows = [
        {"indicator": name, **row}
        for name in excess
        for row in survey.newest(where(visible_rows(survey.table), "$is_set", is_set=is_set[name]))
    ]
    message = ". ".join(f"Rows with {name}: {found[name].describe(rate)}" for name, rate in excess.items())
    return Measurement(False, figures, message, rows, f"{survey.table.table}, joined to dim_audit")


def rejects(max_rate: float, survey: Survey) -> Measurement:
    standing, listed_in = standing_rejects(survey.warehouse, survey.table), f"rejects_{survey.table.name}"
    found = survey.among_received(standing, at_most=survey.state.totals["rejected"])
    message = f"Rejected rows: {found.describe(max_rate)}"
    if past := survey.state.totals["rejected"] - found.rows:
        message += f". {listed_in} keeps {past:,} more, whose file was mended or deleted"
    if found.is_within(max_rate):
        return Measurement(True, found.figures, message)
    return Measurement(False, found.figures, message, survey.worst(by_reason(standing)), listed_in)


def discards(max_rate: float, survey: Survey) -> Measurement:
    """The rows that the model's own filter leaves out are a figure, and no fault."""
    state, rows = survey.state, discarded_by_policy(survey.table)
    found = survey.among_received(rows, at_most=state.counts.get("discarded", 0))
    figures, message = found.figures | {"filtered": state.filtered}, f"Discards: {found.describe(max_rate)}"
    if found.is_within(max_rate):
        return Measurement(True, figures, message)
    worst = survey.worst(discards_by_reason(survey.table))
    return Measurement(False, figures, message, worst, f"discards_{survey.table.name}")


def marked_facts(fact: FactTable, kind: str, max_rows: int, survey: Survey) -> Measurement:
    mark, words = MARKED[kind]
    found = survey.state.counts.get(kind, 0)
    message = f"{words}: {found:,}. The limit is {max_rows:,}"
    if found <= max_rows:
        return Measurement(True, {"rows": found}, message)
    worst = survey.newest(where(fact.rows, "$mark", mark=mark))
    return Measurement(False, {"rows": found}, message, worst, f"{fact.rows}, where {mark}")
