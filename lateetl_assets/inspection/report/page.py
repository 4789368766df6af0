"""Gathers what the report shows, and fills its template."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.checks import checks_of, measure_all
from lateetl_assets.inspection.queue import Entry, as_loaded, queue_report
from lateetl_assets.inspection.report import charts
from lateetl_assets.inspection.report.charts import Chart
from lateetl_assets.inspection.report.history import active_by_members, arrivals, queue_ages
from lateetl_assets.inspection.report.lateness import MIN_LATE_MEMBERS, lateness
from lateetl_assets.inspection.status import model_changed, status
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.opening import Warehouse

_KEYS_SHOWN = 7


@dataclass(frozen=True)
class FactSection:
    name: str
    flow: Chart | None
    rates: Chart | None
    ages: Chart | None
    waiting: list[Entry]


def render_report(warehouse: Warehouse, now: datetime) -> str:
    from plotly.offline import get_plotlyjs

    if warehouse.is_new:
        raise UsageError("nothing has been loaded yet. Run `lateetl load` first")
    is_model_changed = model_changed(warehouse)
    warehouse = as_loaded(warehouse)
    star, totals = warehouse.star, Counter[str]()
    for name in star.facts:
        totals.update(warehouse.state.of(name).totals)
    late = [found for each in star.dimensions.values() if (found := lateness(warehouse, each, now))]
    checks = [check for table in star.tables.values() for check in checks_of(star, table)]
    measured = list(zip(checks, measure_all(checks, warehouse, now), strict=True))
    return _template().render(
        project=star.folder.name,
        now=now,
        version=version("lateetl"),
        is_model_changed=is_model_changed,
        totals=totals,
        status=status(warehouse),
        passing=[(check, found) for check, found in measured if found.passed],
        failing=[(check, found) for check, found in measured if not found.passed],
        facts=[_fact_section(warehouse, fact, now) for fact in star.facts.values()],
        lateness=late,
        delays=charts.delays(late),
        min_late_members=MIN_LATE_MEMBERS,
        plotly=get_plotlyjs(),
    )


def _fact_section(warehouse: Warehouse, fact: FactTable, now: datetime) -> FactSection:
    totals = warehouse.state.of(fact.name).totals
    return FactSection(
        fact.name,
        flow=charts.flow(totals, active_by_members(warehouse, fact)) if totals["received"] else None,
        rates=charts.rates(arrivals(warehouse, fact)),
        ages=charts.ages(queue_ages(warehouse, fact, now)) if totals.get("queued") else None,
        waiting=queue_report(warehouse, fact, _KEYS_SHOWN),
    )


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"cell": _cell, "span": _span, "as_declared": _as_declared}
    return environment.get_template("page.html")


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:,.10g}"
    return f"{value:,}" if type(value) in (int, Decimal) else "" if value is None else str(value)


def _span(span: timedelta | None) -> str:
    """
    >>> _span(timedelta(hours=36)), _span(timedelta(seconds=90))
    ('1.5 d', '1.5 min')
    """
    if span is None:
        return ""
    units = {"d": 86400, "h": 3600, "min": 60}
    word, seconds = next((each for each in units.items() if span.total_seconds() >= each[1]), ("s", 1))
    return f"{round(span.total_seconds() / seconds, 1):g} {word}"


def _as_declared(span: timedelta) -> str:
    """
    >>> _as_declared(timedelta(days=3)), _as_declared(timedelta(minutes=90))
    ('3d', '1h30m')
    """
    parts = {"d": span.days, "h": span.seconds // 3600, "m": span.seconds // 60 % 60, "s": span.seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count)
