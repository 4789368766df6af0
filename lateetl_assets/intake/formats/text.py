"""A file's bytes as lines of text."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_LINE

# At the most, in UTF-8.
BYTES_PER_CHARACTER = 4

_CHUNK = 1 << 20
# Text in these can be valid UTF-8 too, with another meaning.
_PASS_FOR_UTF8 = ("iso2022", "utf-7", "utf-16-")
_LINE = re.compile(r"[^\r\n]*+\r?\n?")
_BLANK_LINES = re.compile(r"(?:\s*[\r\n])?")


@contextmanager
def open_text(file: Path, declared: str | None, newline: str | None = None) -> Iterator[TextIO]:
    """Unicode, or else the source's own encoding. Code pages cannot be told apart, so none is guessed."""
    with file.open("rb") as start:
        unicode = json.detect_encoding(start.read(4))
    encoding = declared if declared and not _is_unicode(file, unicode, declared) else unicode
    try:
        with file.open(encoding=encoding, newline=newline) as text:
            yield text
    except UnicodeDecodeError:
        with file.open(encoding=encoding, errors="replace") as text:
            line = next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
        raise Refusal(
            f"line {line} is not {declared or 'UTF-8'} text. Set `encoding` for the source, such as cp1252 "
            "for Western Windows, or save the file as UTF-8"
        ) from None


def _is_unicode(file: Path, unicode: str, declared: str) -> bool:
    """A supplier may change to Unicode unannounced, and a code page would garble that with no error."""
    with suppress(UnicodeError), file.open(encoding=unicode) as text:
        while text.read(_CHUNK):
            pass
        return not codecs.lookup(declared).name.startswith(_PASS_FOR_UTF8)
    return False


def blocks_of(file: Path, declared: str | None) -> Iterator[str]:
    """The text, in pieces that end where a line does."""
    lines = 0
    with open_text(file, declared, newline="") as text:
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
