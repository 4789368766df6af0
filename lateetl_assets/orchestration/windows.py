"""A source's tumbling windows, and which of them a file belongs to. Times are zone-less UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cached_property

import dagster as dg

from lateetl_assets.intake.contract import Landed
from lateetl_assets.intake.sources.landing import list_landed
from lateetl_assets.model.clock import in_utc
from lateetl_assets.model.paths import date_in_path
from lateetl_assets.model.schedule import DAY
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.limits import was_just_written

# With no `start`, Dagster lists about this many past windows.
LISTED_WINDOWS = 1000


@dataclass(frozen=True)
class Span:
    """One window, from `start` up to but not including `end`."""

    key: str
    start: datetime
    end: datetime
    due: datetime


class Windows:
    def __init__(self, deployment: Deployment, name: str) -> None:
        self.deployment, self.name, self.source = deployment, name, deployment.sources[name]
        assert self.source.window
        self.window = self.source.window
        self.label = re.sub(r"\W", "_", f"{name}_windows", flags=re.ASCII)

    @classmethod
    def of(cls, deployment: Deployment) -> dict[str, "Windows"]:
        return {name: cls(deployment, name) for name, source in deployment.sources.items() if source.window}

    @cached_property
    def partitions(self) -> dg.TimeWindowPartitionsDefinition:
        first_day = self.window.start or self.deployment.clock() - LISTED_WINDOWS * self.window.every - DAY
        return dg.TimeWindowPartitionsDefinition(
            start=datetime.combine(first_day, time()),
            cron_schedule=self.window.cron,
            timezone=self.deployment.star.model.timezone,
            # Dagster adds the offset to a time that the end of daylight saving repeats.
            fmt="%Y-%m-%d" if self.window.every >= DAY else "%Y-%m-%d-%H:%M",
        )

    def span(self, key: str) -> Span:
        start, end = map(in_utc, self.partitions.time_window_for_partition_key(key))
        return Span(key, start, end, end + self.window.delay)

    def holding(self, moment: datetime) -> Span:
        return self.span(self.partitions.get_partition_key_for_timestamp(_timestamp(moment)))

    def last_ended_by(self, moment: datetime) -> Span:
        return self.holding(self.holding(moment).start - datetime.resolution)

    def after(self, end: datetime | None, now: datetime) -> Span:
        """The window to run after the one with this end. The first run takes all that came before it."""
        wanted = self.holding(end) if end else self.last_ended_by(now - self.window.delay)
        return self.holding(max(wanted.start, self._first_start))

    def dated(self, landed: Landed) -> datetime | None:
        """The time that a file's path gives, on the source's clock."""
        local = date_in_path(landed.path, self.source.date_format) if self.window.dated_by == "path" else None
        return local and in_utc(local, self.source.timezone or self.deployment.star.model.timezone)

    def belongs_at(self, landed: Landed) -> datetime:
        """A file with no date belongs to the first window that runs after its arrival."""
        return self.dated(landed) or landed.modified_at - self.window.delay

    def settled_files(self, now: datetime) -> list[Landed]:
        star = self.deployment.star
        files = list_landed(star.landing, self.name, self.source)
        return [each for each in files if not was_just_written(each, now, star.model.automation.settle)]

    @cached_property
    def _first_start(self) -> datetime:
        first = self.holding(in_utc(self.partitions.start))
        return first.start if first.start == in_utc(self.partitions.start) else first.end


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()
