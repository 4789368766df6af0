"""Compressed files. A delivery is what they hold, however it is packed."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from lateetl_assets.intake.batch import Refusal
from lateetl_assets.intake.limits import MAX_IN_MEMORY, MAX_PACKING_RATIO

_CHUNK = 1 << 20


def is_packed(path: str) -> bool:
    return path.lower().endswith((".gz", ".zip"))


def name_inside(file: Path, path: str) -> str:
    """The name whose extension tells the format."""
    if not path.lower().endswith(".zip"):
        return path.rpartition(".")[0] if is_packed(path) else path
    with ZipFile(file) as archive:
        return _only_file(archive)


def content_of(file: Path, path: str) -> Iterator[bytes]:
    """The bytes of the local copy of a landed path, unpacked, in chunks. Raises `Refusal` for damage."""
    limit, size = max(MAX_IN_MEMORY, file.stat().st_size * MAX_PACKING_RATIO), 0
    try:
        with ExitStack() as stack:
            if path.lower().endswith(".zip"):
                archive = stack.enter_context(ZipFile(file))
                read = stack.enter_context(archive.open(_only_file(archive))).read
            else:
                read = stack.enter_context((gzip.open if is_packed(path) else open)(file, "rb")).read
            while chunk := read(_CHUNK):
                if (size := size + len(chunk)) > limit:
                    raise Refusal(f"it unpacks to over {limit >> 20:,} MB, which is the limit. Unpack it")
                yield chunk
    # zipfile raises the last two for a password, a method that it lacks, or a damaged index.
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise Refusal(f"it cannot be read ({error}). Deliver it again") from None


def _only_file(archive: ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise Refusal(f"it holds {len(names)} files, and a .zip must hold one. Unpack it")
    return names[0]
