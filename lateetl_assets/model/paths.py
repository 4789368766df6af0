"""What a path says about its file: its date, its columns, and its place in delivery order."""

import re
from datetime import datetime
from urllib.parse import unquote

TABLE_LOG = re.compile(r"(?P<table>(.*/)?)((?P<delta>_delta_log/)|metadata/[^/]*\.metadata\.json(\.gz)?$)")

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
_YEAR_LAST = re.compile(r"(?<!\d)(?:(\d\d?)([-_.])(\d\d?)\2((?:19|20|21)\d\d)|(\d\d)()(\d\d)(20\d\d))(?!\d)")


def comes_first(date_format: str | None) -> str | None:
    """Which of "day" and "month" a format begins with, if either."""
    order = re.match(r"[^%]*%-?([dm])[^%]*%-?[dm]", date_format or "")
    return {"d": "day", "m": "month"}[order[1]] if order else None


def has_doubtful_date(path: str, date_format: str | None = None) -> bool:
    """Whether only a `date_format` could tell the path's date, as in 01-02-2024.csv."""
    return not date_in_path(path, date_format) and all(date_in_path(path, f) for f in ("%d%m", "%m%d"))


def date_in_path(path: str, date_format: str | None = None) -> datetime | None:
    """The last date in a path, with its time if it has one.

    >>> date_in_path("stores/year=2024/month=3/day=1/part-0.csv")
    datetime.datetime(2024, 3, 1, 0, 0)
    >>> date_in_path("01-02-2024.csv"), date_in_path("01-02-2024.csv", "%m/%d/%Y")
    (None, datetime.datetime(2024, 1, 2, 0, 0))
    """
    path = _UUID.sub("", path)
    return _last_date(path) or _last_date(_year_first(path, date_format))


def _last_date(path: str) -> datetime | None:
    for match in reversed(list(_DATE_IN_PATH.finditer(path))):
        month, day = match["month"] or match["short_month"], match["day"] or match["short_day"]
        time = match["hour"] or match["only_hour"], match["minute"] or match["only_minute"], match["second"]
        hour, minute, second = (int(part or 0) for part in time)
        try:
            return datetime(int(match["year"]), int(month), int(day), hour, minute, second)
        except ValueError:
            continue
    return None


def _year_first(path: str, date_format: str | None) -> str:
    """Turn round each date that ends with its year, where the format or the date itself gives the order."""

    def turned(match: re.Match[str]) -> str:
        a, mark, b, year = (part for part in match.groups() if part is not None)
        by_itself = "day" if int(a) > 12 else "month" if int(b) > 12 or int(a) == int(b) else None
        first = comes_first(date_format) or (mark and by_itself)
        month, day = (b, a) if first == "day" else (a, b)
        return f"{year}-{month:0>2}-{day:0>2}" if first else match[0]

    return _YEAR_LAST.sub(turned, path)


def columns_in_path(path: str) -> dict[str, str | None]:
    """The values that Hive, Spark and others put in the names of folders, and leave out of the files."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.split("/")[:-1] if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


def in_natural_order(path: str, date_format: str | None = None) -> tuple[list[str | int], str]:
    """A sort key under which numbers are numbers, and dates are dates.

    >>> sorted(["part10.csv", "part9.csv", "part.csv"], key=in_natural_order)
    ['part.csv', 'part9.csv', 'part10.csv']
    """
    # Each run of text keeps the mark of the digits after it, so that "a.csv" still comes before "a1.csv".
    parts = re.split(r"([0-9]+)", path if _last_date(path) else _year_first(path, date_format))
    texts = [f"{text}0" for text in parts[:-1:2]]
    return [
        *(each for pair in zip(texts, map(int, parts[1::2]), strict=True) for each in pair),
        parts[-1],
    ], path
