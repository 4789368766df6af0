"""The landing folder, on this machine or in an object store. Nothing here opens the warehouse."""

import os
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import Any
from zlib import crc32

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Landed
from lateetl_assets.intake.paths import TABLE_LOG, in_natural_order
from lateetl_assets.model.source import Source

EPOCH = datetime(1970, 1, 1)

_Identity = tuple[int, int]

_NOT_A_DELIVERY = re.compile(
    r"""\.|~\$
    | (_success|_temporary|_spark_metadata|_(common_)?metadata|__macosx|thumbs\.db|desktop\.ini)$
    | _(started|committed)_\d+$
    | .*(\.(tmp|temp|part|partial|filepart|crdownload|download|swp|_copying_)|~|_\$folder\$)$""",
    re.IGNORECASE | re.VERBOSE,
)


def list_landed(landing: str, source_name: str, source: Source) -> list[Landed]:
    """The files that a source offers now, in delivery order."""
    if not source.is_files:
        return []
    found = {}
    for pattern in [pattern.split("/") for pattern in source.files] or [[source_name]]:
        fixed = takewhile(lambda part: not re.search(r"[*?[]", part), pattern[:-1])
        folder = "/".join(fixed) if source.files else source_name
        walked = list(_walk(landing, folder))
        # A table's first log file stands in for all its files, and is refused.
        logs = {log["table"]: file for file in sorted(walked)[::-1] if (log := TABLE_LOG.match(file[0]))}
        for file in walked:
            path = file[0]
            if not source.files or _matches(path.lower().split("/"), [part.lower() for part in pattern]):
                if not path.isascii() and path != path.encode(errors="replace").decode():
                    raise LateEtlError(f"The name of {path!a} in {landing} is not UTF-8. Rename the file")
                file = next((logs[table] for table in logs if file[0].startswith(table)), file)
                found[file[0]] = Landed(source_name, *file)
    return [
        found[path] for path in sorted(found, key=lambda path: in_natural_order(path, source.date_format))
    ]


def is_remote(landing: str) -> bool:
    return "://" in landing


def look_again(landing: str, landed: Landed) -> Landed | None:
    """The file as it is now, or None if it has gone."""
    try:
        if is_remote(landing):
            store, root = _store(landing)
            return Landed(landed.source, landed.path, *_remote_state(store.info(f"{root}/{landed.path}")))
        return Landed(landed.source, landed.path, *_local_state(Path(landing, landed.path).stat()))
    except OSError:
        return None


def download(landing: str, path: str, target: Path) -> None:
    store, root = _store(landing)
    try:
        store.get_file(f"{root}/{path}", str(target))
    except Exception as error:  # Each store's client has exceptions of its own.
        raise LateEtlError(f"{path} could not be fetched from {landing}: {error}") from error


def _matches(path: list[str], pattern: list[str]) -> bool:
    """A pattern that matches a folder takes everything in it."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(path[skipped:], pattern[1:]) for skipped in range(len(path)))
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _walk(landing: str, folder: str) -> Iterator[tuple[str, int, datetime, str]]:
    prefix = f"{folder}/" if folder else ""
    try:
        yield from _walk_store(landing, prefix) if is_remote(landing) else _walk_disk(landing, prefix, ())
    except Exception as error:  # Each store's client has exceptions of its own.
        raise LateEtlError(f"{landing}/{folder} could not be listed: {error}") from error


def _walk_disk(
    landing: str, prefix: str, above: tuple[_Identity, ...]
) -> Iterator[tuple[str, int, datetime, str]]:
    folder = Path(landing, prefix)
    try:
        status = folder.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    # A link may lead back to a folder above.
    if (identity := (status.st_dev, status.st_ino)) in above:
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _NOT_A_DELIVERY.match(entry.name)]
    for entry in entries:
        try:
            if entry.is_dir():
                yield from _walk_disk(landing, f"{prefix}{entry.name}/", (*above, identity))
            elif entry.is_file():
                yield prefix + entry.name, *_local_state(entry.stat())
        except FileNotFoundError:
            continue


def _walk_store(landing: str, prefix: str) -> Iterator[tuple[str, int, datetime, str]]:
    store, root = _store(landing)
    for name, details in store.find(f"{root}/{prefix}", detail=True).items():
        path = name.removeprefix(f"{root}/")
        is_file = details["type"] == "file" and path.startswith(prefix) and not path.endswith("/")
        if is_file and not any(map(_NOT_A_DELIVERY.match, path.removeprefix(prefix).split("/"))):
            yield path, *_remote_state(details)


def _store(landing: str) -> tuple[Any, str]:
    import fsspec

    store, root = fsspec.url_to_fs(landing)
    # A sensor's process lives long, and must see each new file.
    store.invalidate_cache()
    return store, root.rstrip("/")


def _local_state(status: os.stat_result) -> tuple[int, datetime, str]:
    modified_at = EPOCH + timedelta(microseconds=status.st_mtime_ns // 1000)
    return status.st_size, modified_at, str(status.st_ctime_ns)


def _remote_state(details: Mapping[str, Any]) -> tuple[int, datetime, str]:
    names = ("last_modified", "LastModified", "mtime", "updated", "created")
    time = next(details[name] for name in names if details.get(name) is not None)
    if not isinstance(time, datetime):
        time = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time, UTC)
    time = time.astimezone(UTC).replace(tzinfo=None)
    # Stores keep whole seconds. The tag fills the rest, to tell apart two writes within one second.
    if tag := details.get("etag") or details.get("ETag"):
        time = time.replace(microsecond=crc32(tag.strip('"').encode()) % 1_000_000)
    return details["size"], time, str(tag or "")
