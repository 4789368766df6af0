"""The columns of dim_date. The user's own are kept as a dimension, so a late holiday is a late member."""

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import DimensionColumn
from lateetl_assets.model.declarations import Calendar, Dimension, Model
from lateetl_assets.model.dimension_plan import plan_dimension
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.rules import check_kind, check_names_are_free, within
from lateetl_assets.model.types import BOOLEAN, DATE, INTEGER, TEXT, TableColumn, table_columns

OWN_DAYS = "calendar"
DAY_COLUMNS = table_columns(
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
FISCAL_COLUMNS = table_columns(fiscal_year=INTEGER, fiscal_quarter=INTEGER, fiscal_month=INTEGER)


def calendar_columns(calendar: Calendar) -> Columns:
    own = (TableColumn(name, each.type) for name, each in calendar.attributes.items())
    return (*DAY_COLUMNS, *(FISCAL_COLUMNS if calendar.fiscal_year_starts else ()), *own)


def plan_own_days(model: Model) -> DimensionTable | None:
    calendar = model.calendar
    if not (calendar.source and calendar.key):
        return None
    [key] = calendar.key
    columns = {key: DimensionColumn(type=DATE)} | calendar.columns
    with within("calendar"):
        check_kind(key, columns, ("date",), "key")
        for name in (name for name, each in columns.items() if each.scd != 1):
            raise Mistake(
                "a day's attributes are corrected in place, so they take no scd", "columns", name, "scd"
            )
        check_names_are_free(calendar.attributes, [each.name for each in calendar_columns(calendar)])
        return plan_dimension(
            model, OWN_DAYS, Dimension(source=calendar.source, key=(key,), columns=columns), {}
        )
