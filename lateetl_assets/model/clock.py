"""Times as the warehouse keeps them: in UTC, with no zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def in_utc(time: datetime, timezone: str = "UTC") -> datetime:
    """A time with no offset is in `timezone`. The first and last years stand for "always", and stay put.

    >>> in_utc(datetime(2024, 7, 1, 12), "Europe/Paris")
    datetime.datetime(2024, 7, 1, 10, 0)
    """
    if 1 < time.year < 9999:
        time = time.replace(tzinfo=time.tzinfo or ZoneInfo(timezone)).astimezone(UTC)
    return time.replace(tzinfo=None)
