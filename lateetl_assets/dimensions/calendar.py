"""dim_date, which grows by whole years to cover the dates that facts use."""

from collections.abc import Iterable

from lateetl_assets.audit.execution import Execution
from lateetl_assets.model.types import BOOLEAN, DATE, INTEGER, TEXT, TIMESTAMP, TableColumn, table_columns
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.sql import Sql, node, sql, template, text

CALENDAR = "dim_date"
CALENDAR_COLUMNS = table_columns(
    date_key=INTEGER,
    date=DATE,
    year=INTEGER,
    quarter=INTEGER,
    month=INTEGER,
    month_name=TEXT,
    day=INTEGER,
    day_of_year=INTEGER,
    day_of_week=INTEGER,
    day_name=TEXT,
    iso_year=INTEGER,
    iso_week=INTEGER,
    is_weekend=BOOLEAN,
)
# Gaps between these years are filled, as BI tools expect. A stray year 9999 does not bring 8,000 more.
_ORDINARY_YEARS = range(1901, 2200)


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
        execution.engine.insert(CALENDAR, CALENDAR_COLUMNS, execution.engine.adopt(days))
        execution.state.set("calendar years", sorted(years))
