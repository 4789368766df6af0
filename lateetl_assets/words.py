"""Counts and lists, as messages give them."""

from collections.abc import Sequence

NAMED = 5


def counted(count: int, noun: str = "row") -> str:
    """
    >>> counted(1), counted(2500, "fact")
    ('1 row', '2,500 facts')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(names: Sequence[str], total: int) -> str:
    """
    >>> some_of([*"abcdef"], 9)
    'a, b, c, d, e and 4 more'
    """
    return ", ".join(names[:NAMED]) + f" and {total - NAMED:,} more" * (total > NAMED)
