"""A file's bytes as lines of text."""

import gzip
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_IN_MEMORY, MAX_LINE, MAX_PACKING_RATIO
from lateetl_assets.model.source import Source

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250", "cp1251", "cp932", "gb18030")
# "Genève" and "Genčve" score alike, and the first code page is by far the commoner.
_HEAD_START: dict[str | None, float] = {"cp1252": 1.15}
_CHUNK = 1 << 20
_LINES_SAMPLED = 1000
_BYTES_EXAMINED = 200_000


def unpack(file: Path, target: Path) -> Path:
    limit = max(MAX_IN_MEMORY, file.stat().st_size * MAX_PACKING_RATIO)
    with gzip.open(file) as packed, target.open("wb") as plain:
        while chunk := packed.read(_CHUNK):
            plain.write(chunk)
            if plain.tell() > limit:
                raise Refusal(
                    f"it unpacks to over {limit >> 20:,} MB, which is the limit. Deliver it unpacked"
                )
    return target


def encoding_of(file: Path, source: Source) -> str:
    if source.encoding:
        return source.encoding
    with file.open("rb") as bytes_:
        # Only lines outside ASCII tell encodings apart, and the first of them can be anywhere.
        chunks = (chunk + bytes_.readline(_CHUNK) for chunk in iter(partial(bytes_.read, _CHUNK), b""))
        lines = chain.from_iterable(chunk.splitlines(True) for chunk in chunks if not chunk.isascii())
        sample = list(
            islice((line[:_BYTES_EXAMINED] for line in lines if not line.isascii()), _LINES_SAMPLED)
        )
    # One stray byte must not turn every é of a UTF-8 file into Ã©.
    if sum("\ufffd" not in line.decode(errors="replace") for line in sample) * 2 >= len(sample):
        return "utf-8"
    import chardet

    guesses = chardet.detect_all(
        b"".join(sample), ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _HEAD_START.get(guess["encoding"], 1))
    return best["encoding"] or "utf-8"


def lines_of(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise Refusal(f"line {number} has over {MAX_LINE:,} characters, which is the limit")
        yield line.removeprefix("\ufeff") if number == 1 else line
