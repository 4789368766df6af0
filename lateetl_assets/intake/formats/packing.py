"""Compressed files. A delivery is what they hold, however it is packed."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_IN_MEMORY, MAX_PACKING_RATIO

_CHUNK = 1 << 20


def is_packed(path: str) -> bool:
    return path.lower().endswith(".gz")


def content_of(file: Path, path: str) -> Iterator[bytes]:
    """The bytes of the local copy of a landed path, unpacked, in chunks."""
    limit, size = max(MAX_IN_MEMORY, file.stat().st_size * MAX_PACKING_RATIO), 0
    with gzip.open(file) if is_packed(path) else file.open("rb") as content:
        while chunk := content.read(_CHUNK):
            if (size := size + len(chunk)) > limit:
                raise Refusal(
                    f"it unpacks to over {limit >> 20:,} MB, which is the limit. Deliver it unpacked"
                )
            yield chunk


def unpack(file: Path, path: str, target: Path) -> Path:
    with target.open("wb") as plain:
        plain.writelines(content_of(file, path))
    return target
