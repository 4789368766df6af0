"""What a path says about its file: its date, and its place in delivery order."""

import re
from datetime import datetime

# Spark and others put one in each file's name, and its digits can look like a date.
_UUID = re.compile(r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}", re.IGNORECASE)
_DATE_IN_PATH = re.compile(
    r"""(?<!\d)(?:year=)?(?P<year>(?:19|20|21)\d\d)
    (?: (?P<mark>[-_./]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)
      | /(?:month=)?(?P<short_month>\d\d?)/(?:day=)?(?P<short_day>\d\d?)(?!\d) )
    (?: /hour=(?P<only_hour>\d\d?)(?:/minute=(?P<only_minute>\d\d?))?
      | [-_T\ ]?(?P<hour>[01]\d|2[0-3])(?P<colon>[-_:.h]|%3A|)(?P<minute>[0-5]\d)
        (?:(?P=colon)(?P<second>[0-5]\d)(?:\d{3}){0,2})? )?
    (?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)


def date_in_path(path: str) -> datetime | None:
    """The last date in a path, with its time if it has one.

    >>> date_in_path("stores/year=2024/month=3/day=1/part-0.csv")
    datetime.datetime(2024, 3, 1, 0, 0)
    """
    for match in reversed(list(_DATE_IN_PATH.finditer(_UUID.sub("", path)))):
        month, day = match["month"] or match["short_month"], match["day"] or match["short_day"]
        time = match["hour"] or match["only_hour"], match["minute"] or match["only_minute"], match["second"]
        hour, minute, second = (int(part or 0) for part in time)
        try:
            return datetime(int(match["year"]), int(month), int(day), hour, minute, second)
        except ValueError:
            continue
    return None


def in_natural_order(path: str) -> tuple[list[str | int], str]:
    """A sort key under which numbers are numbers.

    >>> sorted(["part10.csv", "part9.csv", "part.csv"], key=in_natural_order)
    ['part.csv', 'part9.csv', 'part10.csv']
    """
    # Each run of text keeps the mark of the digits after it, so that "a.csv" still comes before "a1.csv".
    parts = re.split(r"([0-9]+)", path)
    texts = [f"{text}0" for text in parts[:-1:2]]
    return [
        *(each for pair in zip(texts, map(int, parts[1::2]), strict=True) for each in pair),
        parts[-1],
    ], path
