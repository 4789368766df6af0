"""Fills the report's templates."""

from datetime import datetime, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from lateetl_assets.errors import UsageError
from lateetl_assets.inspection.queue import as_loaded
from lateetl_assets.inspection.report.detail import SHOWN, Detail
from lateetl_assets.inspection.report.history import in_bands
from lateetl_assets.inspection.report.lateness import MIN_LATE_MEMBERS
from lateetl_assets.inspection.report.notices import Level, notices
from lateetl_assets.inspection.status import model_changed, status
from lateetl_assets.inspection.wording import figure, percent, spoken
from lateetl_assets.version import __version__
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.words import counted


def render_report(warehouse: Warehouse, now: datetime) -> str:
    if warehouse.is_new:
        raise UsageError("nothing has been loaded yet. Run `lateetl load` first")
    is_model_changed = model_changed(warehouse)
    warehouse = as_loaded(warehouse)
    star, standing, tables = warehouse.star, status(warehouse, now), []
    for name, table in (star.facts | star.dimensions).items():
        found = notices(detail := Detail(warehouse, table, standing.tables[name], now))
        tables.append((found[0].level if found else Level.ok, detail, found))
    return _template().render(
        project=star.folder.name,
        now=now,
        version=__version__,
        is_model_changed=is_model_changed,
        stopped_run_at=standing.stopped_run_at,
        tables=sorted(tables, key=lambda each: each[0]),
    )


def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        each.__name__: each for each in (counted, figure, percent, spoken, in_bands, as_declared)
    }
    environment.globals |= {"Level": Level, "SHOWN": SHOWN, "MIN_LATE_MEMBERS": MIN_LATE_MEMBERS}
    return environment.get_template("page.html")


def as_declared(span: timedelta) -> str:
    """
    >>> as_declared(timedelta(days=3)), as_declared(timedelta(minutes=90))
    ('3d', '1h30m')
    """
    parts = {"d": span.days, "h": span.seconds // 3600, "m": span.seconds // 60 % 60, "s": span.seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count)
