"""What the paths of files say: which belong together, how to name them, and how they write their dates."""

import glob
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from lateetl_assets.model.paths import columns_in_path, date_in_path

_SERIAL = r"\d+(?:[-_.T ]\d+)*"
_YEAR_LAST = r"(?<!\d)(\d\d?([-_.])\d\d?\2(19|20)\d\d|\d{4}20\d\d)(?!\d)"
MONTH_FIRST, DAY_FIRST = "%m-%d-%Y", "%d-%m-%Y"


def family(path: str) -> str:
    """The first folder that is more than a date, or else the file's name.

    >>> family("sales/2024/1.csv"), family("2024-03-01/orders.csv"), family("day=1/stores_7.csv.gz")
    ('sales', 'orders', 'stores')
    """
    *folders, _ = path.split("/")
    named = (each for each in folders if "=" not in each and _words(each))
    folder = next(named, None)
    return stem(path) if folder is None else _words(folder) if date_in_path(folder) else folder


def stem(path: str) -> str:
    """The file's name without its date or number."""
    return _words(PurePosixPath(re.sub(r"\.(gz|zip)$", "", path)).stem)


def patterns(paths: Sequence[str]) -> Iterator[list[str]]:
    """Ways to name these files, the loosest first, so that later deliveries are found too."""
    exact = [glob.escape(path) for path in paths]
    by_serial = [re.sub(_SERIAL, "[0-9]*", path) for path in exact]
    yield []
    if all(path.startswith(f"{family(path)}/") for path in paths):
        yield [path.partition("/")[0] for path in exact]
        yield [re.sub(r"/.*?(\.\w+)$", r"/**/*\1", path) for path in exact]
    yield from (by_serial, exact)


def date_format(paths: Sequence[str]) -> str | None:
    """For dates that end with the year: the order that dates them all, and puts them closest together.

    >>> date_format(["01-02-2024.csv", "01-03-2024.csv"]), date_format(["13.01.2024.csv"])
    ('%m-%d-%Y', '%d-%m-%Y')
    """
    if not all(re.search(_YEAR_LAST, path) for path in paths):
        return None
    spans, has_dots = {}, re.search(r"\d\.\d\d?\.\d{4}", paths[0])
    for order in (DAY_FIRST, MONTH_FIRST) if has_dots else (MONTH_FIRST, DAY_FIRST):
        dates = [date for path in paths if (date := date_in_path(path, order))]
        if len(dates) == len(paths):
            spans[order] = max(dates) - min(dates)
    return min(spans, key=spans.__getitem__, default=None)


def attributes_in(path: str) -> dict[str, str | None]:
    """The `name=value` folders, apart from those that give the file's date."""
    return {
        name: value
        for name, value in columns_in_path(path).items()
        if name.lower() not in ("year", "month", "day", "hour", "minute") and not date_in_path(value or "")
    }


def _words(name: str) -> str:
    return re.sub(_SERIAL, "", name).strip("-_. ")
