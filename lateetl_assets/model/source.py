"""Where a source's deliveries are, and how they are spelled."""

from typing import Literal

from lateetl_assets.model.base import Declaration, Names, TimeZone
from lateetl_assets.model.schedule import Window


class Source(Declaration):
    nulls: Names = ()
    header: Names | None = None
    encoding: str | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timezone: TimeZone | None = None
    sheet: str | None = None
    window: Window | None = None
    enterprise_id: str | None = None
    timestamp: str | None = None
