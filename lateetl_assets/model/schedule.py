"""When loads run unattended."""

from datetime import date, timedelta
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from lateetl_assets.model.base import Declaration, Duration, Mistake

MINUTE, HOUR, DAY, WEEK = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)

# The lengths that tile the clock, so that windows start at the same times each day. Weeks start on Monday.
_CRON_BY_LENGTH = {
    **{count * MINUTE: f"*/{count} * * * *" for count in range(1, 60) if 60 % count == 0},
    HOUR: "0 * * * *",
    **{count * HOUR: f"0 */{count} * * *" for count in range(2, 24) if 24 % count == 0},
    DAY: "0 0 * * *",
    WEEK: "0 0 * * 1",
}


class Window(Declaration):
    """A source that comes on a schedule is loaded at the end of each window, plus the delay."""

    every: Duration
    delay: Duration = timedelta()
    # With `path`, a file that has no date in its path still goes by its arrival.
    dated_by: Literal["path", "arrival"] = "path"
    # The first day whose windows Dagster lists as partitions.
    start: date | None = None

    @field_validator("every")
    @classmethod
    def _tiles_the_clock(cls, every: timedelta) -> timedelta:
        if every not in _CRON_BY_LENGTH:
            raise ValueError("give minutes that divide an hour (15m), hours that divide a day (6h), 1d or 1w")
        return every

    @property
    def cron(self) -> str:
        return _CRON_BY_LENGTH[self.every]


class Automation(Declaration):
    """How the sensors behave."""

    # A file is taken once it has stayed the same for this long.
    settle: Duration = timedelta(seconds=3)
    # How often a table or a query is read, if no asset announces its changes.
    poll: Duration = Field(5 * MINUTE, gt=timedelta())
    retries: int = Field(5, ge=0, le=20)
    # The wait before the first retry. Each later one waits twice as long.
    backoff: Duration = timedelta(seconds=30)
    # A run that has given no sign of life for this long was killed.
    dead_after: Duration = Field(MINUTE, ge=timedelta(seconds=10))
    # None by default, because `forget` cannot reach Dagster's event log.
    preview_rows: int = Field(0, ge=0, le=100)


class Scheduled(Declaration):
    """The keys that dimensions and facts share for unattended runs."""

    freshness: Duration | None = None
    wait_for_dimensions: Duration | None = None

    @model_validator(mode="after")
    def _freshness_can_be_measured(self) -> Self:
        if self.freshness is not None and self.freshness < MINUTE:
            raise Mistake("it must be 1m or more", "freshness")
        return self
