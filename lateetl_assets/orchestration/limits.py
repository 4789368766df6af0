"""Which deliveries an automated run may take. A run that someone asks for takes them all."""

from datetime import datetime, timedelta

import dagster as dg

from lateetl_assets.intake.contract import Landed
from lateetl_assets.model.feed import Feed


class SourceLimit(dg.Config):
    # The modification time of the newest file that the sensor saw at rest.
    up_to: str
    growing: list[str] = []  # noqa: RUF012


class Limits(dg.Config):
    """What the arrival sensor saw. Files that came since are left for its next run."""

    quiet_since: str = datetime.min.isoformat()
    # A source that is not listed delivers nothing to this run.
    sources: dict[str, SourceLimit] = {}  # noqa: RUF012

    def accept(self, feed: Feed, landed: Landed, now: datetime) -> bool:
        if feed.inline is not None:
            return True
        limit = self.sources.get(feed.source_name)
        if limit is None or not feed.source.is_files:
            return limit is not None
        return (
            landed.modified_at <= datetime.fromisoformat(limit.up_to)
            and landed.path not in limit.growing
            and not datetime.fromisoformat(self.quiet_since) < landed.modified_at <= now
        )


class LoadConfig(dg.Config):
    limits: Limits | None = None


def was_just_written(landed: Landed, now: datetime, settle: timedelta) -> bool:
    """A time in the future comes from another machine's clock, and says nothing."""
    return now - settle < landed.modified_at <= now
