"""What commands print. Results go to stdout; progress, warnings and errors go to stderr.

Everything passes through `printable`, so a value or a file name cannot steer the terminal.
"""

from __future__ import annotations

import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lateetl_assets.loading.results import LoadResult, TableResult
    from lateetl_assets.model.star import Star

_TERMS = {
    "Dimension": (
        "received",
        "members",
        "versions",
        "inferred",
        "deleted",
        "queued",
        "discarded",
        "rejected",
    ),
    "Fact": ("received", "active", "superseded", "duplicate", "deleted", "queued", "discarded", "rejected"),
}
_ALWAYS_SHOWN = ("received", "members", "active")
_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    r"""Spell out the characters that would move the cursor, set a colour or reverse the text.

    >>> print(printable("Zoë\x1b[2J\n"))
    Zoë\x1b[2J\n
    """
    return "".join(ascii(char)[1:-1] if _steers(char) else char for char in text)


def say(line: str = "", *, bold: bool = False) -> None:
    click.echo(click.style(printable(line), bold=True) if bold else printable(line))


def say_wrapped(sentence: str, *, indent: int = 0, bold: bool = False) -> None:
    """On a terminal, break a long sentence between words. Elsewhere it stays one line, for grep."""
    lines = [" " * indent + printable(sentence)]
    if sys.stdout.isatty():
        width = max(shutil.get_terminal_size().columns, 40)
        lines = textwrap.wrap(lines[0], width, subsequent_indent=" " * (indent + 2), break_on_hyphens=False)
    for line in lines:
        say(line, bold=bold)


def warn(message: str, colour: str = "yellow") -> None:
    """A message may have several lines. The later ones are indented, so none can pass for a new message."""
    click.secho("\n  ".join(map(printable, message.split("\n"))), fg=colour, err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, numbers_from: int = 0) -> None:
    """Whole numbers are set to the right, as is every column from `numbers_from` on, if that is given."""
    listed = list(rows)
    lines = [list(header), *([_cell(value) for value in row] for row in listed)]
    for column in range(len(header)):
        is_numeric = 0 < numbers_from <= column or any(type(row[column]) is int for row in listed)
        width = max(_width(line[column]) for line in lines)
        for line in lines:
            padding = " " * (width - _width(line[column]))
            line[column] = padding + line[column] if is_numeric else line[column] + padding
    for number, line in enumerate(lines):
        say("  ".join(line).rstrip(), bold=number == 0)


@dataclass(frozen=True)
class Standing:
    """One table's line in a summary."""

    name: str
    state: str
    totals: Mapping[str, int]
    # With these, each figure that moved shows by how much.
    before: Mapping[str, int] | None = None

    def figure(self, term: str) -> str:
        """
        >>> [Standing("x", "loaded", {"active": 5}, {"active": was}).figure("active") for was in (5, 0, 7)]
        ['5', '+5', '5 (-2)']
        """
        total = self.totals.get(term, 0)
        change = total - self.before.get(term, 0) if self.before is not None else 0
        if not change:
            return f"{total:,}"
        return f"{total:+,}" if change == total else f"{total:,} ({change:+,})"


def print_standings(star: Star, standings: Sequence[Standing]) -> None:
    """Dimensions, then facts. A column of nothing but zeros is left out."""
    sections = {
        kind: listed
        for kind, names in (("Dimension", star.dimensions), ("Fact", star.facts))
        if (listed := [each for each in standings if each.name in names])
    }
    for number, (kind, listed) in enumerate(sections.items()):
        terms = [
            term
            for term in _TERMS[kind]
            if term in _ALWAYS_SHOWN or any(each.figure(term) != "0" for each in listed)
        ]
        if number:
            say()
        rows = ([each.name, each.state, *map(each.figure, terms)] for each in listed)
        print_table([kind, "State", *map(str.capitalize, terms)], rows, numbers_from=2)


def print_result(star: Star, result: LoadResult) -> None:
    """Summarise a load, a replay or the like, and exit 1 if anything was refused, waits or failed."""
    tables = result.tables.values()
    print_standings(star, [Standing(t.name, _state(t), t.totals, t.totals_before) for t in tables])
    for table in tables:
        for warning in table.warnings:
            warn(f"{table.name}: {warning}")
    for table in tables:
        for refusal in table.refusals:
            warn(f"{table.name}: {refusal}", "red")
        if table.cause:
            verb = "waits, because" if table.status == "waiting" else "failed:"
            warn(f"{table.name} {verb} {table.cause}", "red")
    for check in result.failed_checks:
        warn(check, "red")
    if not result.ok:
        raise SystemExit(1)


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Give a function that says what is going on. It shows only on a terminal, and leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn("line"), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(printable(first))
        yield lambda step: display.update(task, description=printable(step), refresh=True)


def _state(table: TableResult) -> str:
    if table.refusals and table.status in ("loaded", "unchanged"):
        return "refused"
    return table.status


def _steers(char: str) -> bool:
    return unicodedata.category(char) in _CONTROLS or unicodedata.bidirectional(char) in _REORDERING


def _cell(value: object) -> str:
    return f"{value:,}" if type(value) is int else printable("" if value is None else str(value))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
