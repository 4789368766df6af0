"""Headers that change from one file to the next."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from lateetl_assets.intake.values.headers import header_key

_CLOSE = 0.8


def spellings(shapes: Sequence[Sequence[str]], share_values: Callable[[str, str], bool]) -> list[list[str]]:
    """Each column, as the headers that it has had. `shapes` are the files' headers, the oldest first.

    >>> spellings([["Id", "Latitude", "Fax"], ["ID", "Lat", "Email"]], lambda *_: False)
    [['Id'], ['Latitude', 'Lat'], ['Fax'], ['Email']]
    """
    keyed = [{header_key(header): place for place, header in enumerate(shape)} for shape in shapes]
    columns: list[list[str]] = []

    def was_renamed(column: list[str], header: str, place: int, turn: int) -> bool:
        old, new = [*map(header_key, column)], header_key(header)
        if any(new in shape and not shape.keys().isdisjoint(old) for shape in keyed):
            return False
        took_its_place = keyed[turn - 1].get(old[-1]) == place
        return _are_alike(old[-1], new) or (took_its_place and share_values(column[-1], header))

    for turn, shape in enumerate(shapes):
        known = {header_key(header) for column in columns for header in column}
        for place, header in enumerate(shape):
            if header_key(header) not in known:
                renamed = (each for each in columns if turn and was_renamed(each, header, place, turn))
                if column := next(renamed, None):
                    column.append(header)
                else:
                    columns.append([header])
    return columns


def _are_alike(old: str, new: str) -> bool:
    """One is short for the other, or nearly the same. Headers that differ in a number are other columns."""
    short, long = sorted(("".join(filter(str.isalnum, each)) for each in (old, new)), key=len)
    if [*filter(str.isdigit, short)] != [*filter(str.isdigit, long)]:
        return False
    letters = iter(long)
    is_abbreviation = len(short) > 2 and short[0] == long[0] and all(each in letters for each in short)
    return is_abbreviation or SequenceMatcher(None, short, long).ratio() >= _CLOSE
