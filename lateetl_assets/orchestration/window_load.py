"""One window's run: what it waits for, which files it takes, and what it reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import dagster as dg

from lateetl_assets.intake.contract import Landed
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.checks import Checks, checks_on
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.jobs import one_step_job
from lateetl_assets.orchestration.limits import was_just_written
from lateetl_assets.orchestration.metadata import Metadata
from lateetl_assets.orchestration.outcome import Event
from lateetl_assets.orchestration.specs import window_key
from lateetl_assets.orchestration.steps import DagsterStep
from lateetl_assets.orchestration.windows import Span, Windows


@dataclass(frozen=True)
class _Awaited:
    """A dimension's delivery for the same window or, if its windows are longer, for the last that ended."""

    windows: Windows
    span: Span
    delivery: Landed | None

    @classmethod
    def of(cls, windows: Windows, end: datetime, now: datetime) -> "_Awaited":
        span = windows.last_ended_by(end)
        # A file with no date cannot say that it is late, so the first to come since stands for the window.
        candidates = (
            each
            for each in windows.settled_files(now)
            if span.start <= windows.belongs_at(each) and (windows.dated(each) or span.start) < span.end
        )
        return cls(windows, span, min(candidates, key=lambda each: each.modified_at, default=None))

    def takes(self, landed: Landed) -> bool:
        return landed == self.delivery or self.windows.belongs_at(landed) < self.span.end


class WindowLoad:
    def __init__(self, windows: Windows, span: Span) -> None:
        self.windows, self.span, self.deployment = windows, span, windows.deployment
        self.now, self._own_tables = self.deployment.clock(), self.deployment.fed_by([windows.name])
        self._before = self.deployment.sources_before(windows.name)
        # Their files may be waiting too, as after an outage, and dimensions go first.
        self._unscheduled = [name for name in self._before if not self.deployment.sources[name].window]

    @property
    def patience(self) -> timedelta:
        return max(table.declared.wait_for_dimensions or timedelta() for table in self._own_tables)

    @property
    def missing(self) -> list[str]:
        """The awaited sources that have not delivered."""
        return [name for name, each in self._awaited.items() if each.delivery is None]

    @property
    def tables(self) -> list[StarTable]:
        fed = self.deployment.fed_by([self.windows.name, *self._unscheduled, *self._awaited])
        inline = {
            table
            for table in self.deployment.star.tables.values()
            if any(feed.inline is not None for feed in table.feeds)
        }
        chosen = {*self.deployment.with_dependants(fed), *inline}
        return [table for table in self.deployment.star.tables.values() if table in chosen]

    def accept(self, feed: Feed, landed: Landed) -> bool:
        name, settle = feed.source_name, self.deployment.star.model.automation.settle
        if feed.inline is not None:
            return True
        if not feed.source.is_files:
            return name == self.windows.name or name in self._unscheduled
        if was_just_written(landed, self.deployment.clock(), settle):
            return False
        if name == self.windows.name:
            return self.windows.belongs_at(landed) < self.span.end
        return self._awaited[name].takes(landed) if name in self._awaited else name in self._unscheduled

    def report(self, result: LoadResult) -> Metadata:
        paths = {path for table in self._own_tables for path in result.tables[table.name].paths}
        files = self.windows.settled_files(self.deployment.clock())
        taken = [each for each in files if each.path in paths]
        has_data = (
            bool(taken or self._own_files) if self.windows.source.is_files else self.windows.name in paths
        )
        report: Metadata = {
            "result": "Delivered" if has_data else "No data",
            "files_loaded": len(taken),
            "late_files": sum(map(self._is_late, taken)),
            "early_files": sum(self.windows.belongs_at(each) >= self._next_end for each in files),
        }
        sources = {"came_before": self._overtaken, "timed_out_on": self.missing}
        return report | {label: ", ".join(names) for label, names in sources.items() if names}

    def _is_late(self, landed: Landed) -> bool:
        return self.windows.belongs_at(landed) < self.span.start or landed.modified_at > self.span.due

    @cached_property
    def _next_end(self) -> datetime:
        """The end of the window that is open now. A file for a later one has come early."""
        return self.windows.holding(self.now).end

    @property
    def _overtaken(self) -> list[str]:
        """The awaited sources whose delivery came after this one's, or not at all."""
        first = min((each.modified_at for each in self._own_files), default=self.now)
        awaited = self._awaited.items()
        return [name for name, each in awaited if not each.delivery or each.delivery.modified_at > first]

    @cached_property
    def _own_files(self) -> list[Landed]:
        files = self.windows.settled_files(self.now)
        return [each for each in files if self.span.start <= self.windows.belongs_at(each) < self.span.end]

    @cached_property
    def _awaited(self) -> dict[str, _Awaited]:
        if not self.patience or (self.windows.source.is_files and not self._own_files):
            return {}
        return {
            name: _Awaited.of(windows, self.span.end, self.now)
            for name, windows in Windows.of(self.deployment).items()
            if name in self._before and windows.source.is_files
        }


def window_job(deployment: Deployment, windows: Windows, checks: Checks) -> dg.JobDefinition:
    def load(context: dg.OpExecutionContext) -> Iterator[Event]:
        """Loads one window's deliveries, and any of an earlier window that came late."""
        step, window = (
            DagsterStep(deployment, context),
            WindowLoad(windows, windows.span(context.partition_key)),
        )
        with step.running():
            tables = window.tables
            chosen = checks_on(deployment, checks, tables)
            outcome = step.perform("load", lambda loader: loader.load(tables, window.accept), checks, chosen)
            yield from outcome.events()
            step.conclude(outcome)
            report = window.report(outcome.result)
            context.log.info(f"{windows.name}, {window.span.key}: {report}")
            key = window_key(deployment, windows)
            yield dg.AssetMaterialization(key, metadata=report, partition=window.span.key)

    return one_step_job(deployment, windows.label, load, windows.partitions)
