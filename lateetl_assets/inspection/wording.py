"""Rates, ages, numbers and reasons, as people read them."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

from lateetl_assets.words import counted

# A message gives a row's values in quotes. This runs from the first quote to the last, whatever lies between.
QUOTED, BLANKED = r"""(?s) ['"].*['"]""", " '…'"

_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def percent(rate: float) -> str:
    """
    >>> percent(0.05), percent(1 / 3), percent(1e-7), percent(0.99999)
    ('5%', '33.3%', '<0.01%', '>99.9%')
    """
    return "<0.01%" if 0 < rate < 0.0001 else ">99.9%" if 0.999 < rate < 1 else f"{rate * 100:.3g}%"


def spoken(span: timedelta) -> str:
    """The largest unit, and the next one.

    >>> [spoken(timedelta(seconds=seconds)) for seconds in (-5, 61, 5400, 604_801)]
    ['0 seconds', '1 minute 1 second', '1 hour 30 minutes', '7 days']
    """
    seconds, parts = max(int(span.total_seconds()), 0), list[tuple[int, str]]()
    for unit, length in _UNITS.items():
        count, seconds = divmod(seconds, length)
        if count or parts:
            parts.append((count, unit))
    return " ".join(counted(count, unit) for count, unit in parts[:2] if count) or "0 seconds"


def figure(value: object) -> str:
    """A number keeps its digits, and has no exponent. A float has only 15 that can be trusted.

    >>> [figure(each) for each in (123456789.25, 2.5e10, 0.1 + 0.2, Decimal("0E-8"), Decimal("12.50"), 7000)]
    ['123,456,789.25', '25,000,000,000', '0.3', '0.00000000', '12.50', '7,000']
    """
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if type(value) in (int, float, Decimal):
        return f"{Decimal(f'{value:.15g}' if isinstance(value, float) else str(value)):,f}"
    return "" if value is None else str(value)


def without_values(reason: str) -> str:
    """For logs that outlive the warehouse's rows, and that `forget` cannot reach.

    >>> without_values("born: 'Ann O'Neill' is not a date")
    "born: '…' is not a date"
    """
    return re.sub(QUOTED, BLANKED, reason)
