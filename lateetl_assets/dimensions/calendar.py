"""dim_date, which grows by whole years to cover the dates that facts use."""

from collections.abc import Iterable

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.calendar import DAY_COLUMNS, FISCAL_COLUMNS, OWN_DAYS, calendar_columns
from lateetl_assets.model.declarations import Calendar
from lateetl_assets.model.star import Star
from lateetl_assets.model.types import INTEGER, TIMESTAMP, TableColumn, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.sql import Sql, cast, constant, node, select, sql, template, text

CALENDAR = "dim_date"
# Gaps between these years are filled, as BI tools expect. A stray year 9999 does not bring 8,000 more.
_ORDINARY_YEARS = range(1901, 2200)


def days_table(star: Star) -> str:
    """With `calendar`, dim_date is a view, which follows each change with nothing to rewrite."""
    return CALENDAR if star.model.calendar == Calendar() else "lateetl_days"


def date_key(column: TableColumn, timezone: str) -> Sql:
    """A date, or a time's local date, as yyyymmdd."""
    is_local = column.type != TIMESTAMP or timezone == "UTC"
    time = node(column) if is_local else sql("to_local($time, $zone)", time=column, zone=text(timezone))
    return sql("year($time) * 10000 + month($time) * 100 + day($time)", time=time)


def cover_dates(date_keys: Iterable[int | None], execution: Execution) -> None:
    covered = set(execution.state.get("calendar years", []))
    years = covered | {key // 10000 for key in date_keys if key and key > 0}
    if ordinary := years.intersection(_ORDINARY_YEARS):
        years.update(range(min(ordinary), max(ordinary)))
    if new_years := [(year,) for year in sorted(years - covered)]:
        days = template("dimensions/calendar", years=values(table_columns(year=INTEGER), new_years))
        execution.engine.insert(
            days_table(execution.warehouse.star), DAY_COLUMNS, execution.engine.from_local(days)
        )
        execution.state.set("calendar years", sorted(years))


def cover_dates_again(execution: Execution) -> None:
    """Fill a new table of days with the years that the old one had."""
    years = execution.state.get("calendar years", [])
    execution.state.set("calendar years", [])
    cover_dates((year * 10000 for year in years), execution)


def calendar_view(star: Star) -> Sql:
    calendar, days = star.model.calendar, sql("SELECT * FROM $days", days=days_table(star))
    if first := calendar.fiscal_year_starts:
        month = sql("(month - $first + 12) % 12 + 1", first=first)
        year = sql("CASE WHEN $first > 1 AND month >= $first THEN year + 1 ELSE year END", first=first)
        parts = (year, sql("ceil($month / 3.0)", month=month), month)
        fiscal = {each.name: cast(value, INTEGER) for each, value in zip(FISCAL_COLUMNS, parts, strict=True)}
        days = select(fiscal, days, keep_all=True)
    if not calendar.source:
        return select({each.name: each for each in calendar_columns(calendar)}, days)
    own = star.dimensions[OWN_DAYS]
    return template(
        "dimensions/own_days",
        days=days,
        ours=[each for each in calendar_columns(calendar) if each.name not in calendar.attributes],
        own_days=own.table,
        own_key=date_key(own.key[0], own.timezone),
        attribute=[*calendar.attributes],
        default=[
            cast(constant(None if each.type.is_time else each.default), each.type)
            for each in calendar.attributes.values()
        ],
    )
