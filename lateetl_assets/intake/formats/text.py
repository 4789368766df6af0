"""A file's bytes as lines of text."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_LINE

_CHUNK = 1 << 20
_LINE = re.compile(r"[^\r\n]*+\r?\n?")
_BLANK_LINES = re.compile(r"(?:\s*[\r\n])?")


def encoding_of(file: Path, declared: str | None) -> str:
    """Unicode, or else the source's own encoding. Code pages cannot be told apart, so none is guessed."""
    own = [codecs.lookup(declared).name] if declared else []
    # Text in these can be valid UTF-8 too, with another meaning. Plain utf-16 demands a byte-order mark.
    for name in (*(name for name in own if name.startswith(("utf", "iso2022"))), "utf-16", "utf-8", *own):
        try:
            with file.open(encoding=name) as text:
                while text.read(_CHUNK):
                    pass
        except UnicodeError:
            continue
        return name
    with file.open(encoding=declared or "utf-8", errors="replace") as text:
        line = next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
    raise Refusal(
        f"line {line} is not {declared or 'UTF-8'} text. Set `encoding` for the source, such as cp1252 "
        "for Western Windows, or save the file as UTF-8"
    )


def blocks_of(file: Path, encoding: str) -> Iterator[str]:
    """The text, in pieces that end where a line does."""
    lines = 0
    with file.open(encoding=encoding, newline="") as text:
        while block := text.read(_CHUNK):
            last = max(block.rfind("\n"), block.rfind("\r")) + 1
            block += text.readline(MAX_LINE + 1)
            if len(block) - last > MAX_LINE:
                line = lines + count_lines(block[:last]) + 1
                raise Refusal(f"line {line} has over {MAX_LINE:,} characters, which is the limit")
            yield block if lines else block.removeprefix("\ufeff")
            lines += count_lines(block)


def count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


class Lines:
    """A place in a text. `number` is that of the next line."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks, self._block, self._at = iter(blocks), "", 0
        self.number = 1

    def take(self, pattern: re.Pattern[str] = _LINE) -> str:
        """The next line, or as many as match. At the end of the text it is empty."""
        if self._at == len(self._block):
            self._block, self._at = next(self._blocks, ""), 0
        taken = match[0] if (match := pattern.match(self._block, self._at)) else ""
        self._at += len(taken)
        self.number += count_lines(taken)
        return taken

    def give_back(self, taken: str) -> None:
        if len(taken) > self._at:
            self._block, self._at = taken + self._block[self._at :], len(taken)
        self._at -= len(taken)
        self.number -= count_lines(taken)

    def filled(self) -> tuple[int, str]:
        """The next line that is not blank, with its number."""
        while (line := self.take()).isspace():
            self.take(_BLANK_LINES)
        return self.number - count_lines(line), line
