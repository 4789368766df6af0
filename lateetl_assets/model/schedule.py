"""When loads run unattended."""

from datetime import timedelta

from lateetl_assets.model.base import Declaration, Duration


class Window(Declaration):
    """A source that comes on a schedule is loaded at the end of each window, plus the delay."""

    every: Duration
    delay: Duration = timedelta()


class Automation(Declaration):
    """How the sensors behave."""


class Scheduled(Declaration):
    """The keys that dimensions and facts share for unattended runs."""

    freshness: Duration | None = None
    wait_for_dimensions: Duration | None = None
