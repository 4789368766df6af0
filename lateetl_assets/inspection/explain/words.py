"""Values, times and periods as a story spells them."""

import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta

from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION, Indicator
from lateetl_assets.dimensions.time import BEGINNING, END
from lateetl_assets.inspection.wording import spoken

_LONGEST_VALUE = 200
# The story has whole sentences for the others.
_OF_VALUES = (
    Indicator.is_out_of_bounds
    | Indicator.has_missing_value
    | Indicator.is_adjusted
    | Indicator.has_defaulted_date
    | Indicator.failed_expectation
)


def shown(value: object) -> str:
    """
    >>> shown(datetime(2024, 3, 1)), shown(datetime(2024, 3, 1, 9, 30)), shown(None), shown(True)
    ('2024-03-01', '2024-03-01 09:30', '(empty)', 'true')
    """
    if isinstance(value, datetime):
        if value.time() == time.min:
            return value.date().isoformat()
        return value.isoformat(" ", "auto" if value.second or value.microsecond else "minutes")
    if isinstance(value, bool):
        return str(value).lower()
    text = "(empty)" if value in (None, "") else str(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def moment(when: datetime) -> str:
    """A time on the loader's own clock, whose fractions of a second tell nobody anything."""
    return shown(when.replace(microsecond=0))


def listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {shown(value)}" for name, value in values.items())


def in_past(reason: str) -> str:
    """
    >>> in_past("product P9 has not arrived; store is empty")
    'product P9 had not arrived; store was empty'
    """
    return re.sub(
        r" (has) (?=not arrived|no \w+(;|$)|a rejected)| is (?=empty|queued|not in )", _past, reason
    )


def _past(verb: re.Match[str]) -> str:
    return " had " if verb[1] else " was "


def duration(length: timedelta) -> str:
    """
    >>> duration(timedelta(hours=51, seconds=5)), duration(timedelta())
    ('2 days 3 hours', 'less than a second')
    """
    return spoken(length) if length >= timedelta(seconds=1) else "less than a second"


def period(valid_from: datetime, valid_to: datetime) -> str:
    if valid_from == valid_to:
        return "for no time, since a correction"
    if valid_from == BEGINNING:
        return "for all time" if valid_to == END else f"until {shown(valid_to)}"
    return f"from {shown(valid_from)} " + ("on" if valid_to == END else f"until {shown(valid_to)}")


def raised(audit_key: int) -> Indicator:
    return Indicator(audit_key % KEYS_PER_EXECUTION)


def indicators(audit_key: int) -> list[str]:
    names = [str(each.name) for each in raised(audit_key) & _OF_VALUES]
    return [f"It is flagged {', '.join(names)}."] if names else []


def withdrawal(row: Mapping[str, object]) -> str:
    if row["_is_torn"]:
        return "It was read while its file was being written, and gave way to the whole row."
    return "It went from its source, which has `when_gone: remove`."
