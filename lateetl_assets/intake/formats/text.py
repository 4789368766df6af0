"""A file's bytes as lines of text."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_LINE
from lateetl_assets.model.source import Source

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250", "cp1251", "cp932", "gb18030")
# "Genève" and "Genčve" are the same bytes, and score this much alike.
_CLOSE = 0.9
_CHUNK = 1 << 20
_FIELDS_SAMPLED = 1000


def encoding_of(file: Path, source: Source) -> str:
    if source.encoding:
        return source.encoding
    fields = list(islice(_fields_outside_ascii(file), _FIELDS_SAMPLED))
    # For one stray byte, chardet would turn every é of a UTF-8 file into Ã©. This way it is refused.
    if sum("\ufffd" not in each.decode(errors="replace") for each in fields) * 2 >= len(fields):
        return "utf-8"
    import chardet

    sample = b" ".join(fields)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    close = _CLOSE * guesses[0]["confidence"]
    likely = [each["encoding"] or "utf-8" for each in guesses if each["confidence"] >= close]
    readings = {sample.decode(name, "replace"): name for name in reversed(likely)}
    if len(readings) > 1:
        options = " or ".join(f"{name} ({words[:30]!r})" for words, name in readings.items())
        raise Refusal(f"it could be {options}. Set `encoding` for the source, or save the file as UTF-8")
    return likely[0]


def _fields_outside_ascii(file: Path) -> Iterator[bytes]:
    """Only these tell encodings apart, and the first of them can be anywhere."""
    with file.open("rb") as bytes_:
        while chunk := bytes_.read(_CHUNK) + bytes_.readline(_CHUNK):
            if not chunk.isascii():
                yield from filterfalse(bytes.isascii, re.split(rb"[,;\t\r\n]", chunk))


def lines_of(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise Refusal(f"line {number} has over {MAX_LINE:,} characters, which is the limit")
        yield line.removeprefix("\ufeff") if number == 1 else line
