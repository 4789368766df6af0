"""The two kinds of landing folder. Neither takes a failure for an empty folder or a missing file."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zlib import crc32

from lateetl_assets.errors import LateEtlError
from lateetl_assets.model.address import Address

EPOCH = datetime(1970, 1, 1)

# A file's size, modification time and stamp.
FileState = tuple[int, datetime, str]
_Details = Mapping[str, Any]

_NOT_A_DELIVERY = re.compile(
    r"""\.|~\$
    | (_success|_temporary|_spark_metadata|_(common_)?metadata|__macosx|thumbs\.db|desktop\.ini)$
    | _(started|committed)_\d+$
    | .*(\.(tmp|temp|part|partial|filepart|crdownload|download|swp|_copying_)|~|_\$folder\$)$""",
    re.IGNORECASE | re.VERBOSE,
)
_TIME_KEYS = ("last_modified", "LastModified", "mtime", "updated", "modify", "created")


class Folder(ABC):
    """Paths are relative to it. A prefix is empty or ends in /, and one that is not there has nothing."""

    @abstractmethod
    def walk(self, prefix: str) -> Iterator[tuple[str, FileState]]:
        """Every delivery under a prefix."""

    @abstractmethod
    def names(self, prefix: str) -> dict[str, bool]:
        """Whether each thing directly under a prefix is a folder."""

    @abstractmethod
    def state(self, path: str) -> FileState | None:
        """None if the file has gone."""

    @abstractmethod
    def absence(self) -> str | None:
        """If the whole folder is not there, what to do about it."""


@contextmanager
def opened(landing: str, failure: str) -> Iterator[Folder]:
    """Whatever goes wrong inside is raised after the words `failure`, without the address's secret."""
    address, folder = Address(landing), None
    try:
        folder = Store(address) if address.is_remote else Disk(Path(address))
        yield folder
    except LateEtlError:
        raise
    except Exception as error:  # Each store's client has exceptions of its own.
        if isinstance(folder, Store):
            folder.drop_client()
        raise LateEtlError(f"{failure}: {address.scrub(error) or type(error).__name__}") from None


class Disk(Folder):
    def __init__(self, root: Path) -> None:
        self._root = root

    def walk(self, prefix: str, above: tuple[tuple[int, int], ...] = ()) -> Iterator[tuple[str, FileState]]:
        if not (entries := self._entries(prefix)):
            return
        status = (self._root / prefix).stat()
        # A link may lead back to a folder above.
        if (identity := (status.st_dev, status.st_ino)) in above:
            return
        for entry in entries:
            with suppress(FileNotFoundError):
                if entry.is_dir():
                    yield from self.walk(f"{prefix}{entry.name}/", (*above, identity))
                elif entry.is_file():
                    yield prefix + entry.name, _local_state(entry.stat())

    def names(self, prefix: str) -> dict[str, bool]:
        return {entry.name: entry.is_dir() for entry in self._entries(prefix)}

    def state(self, path: str) -> FileState | None:
        try:
            return _local_state((self._root / path).stat())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def absence(self) -> str | None:
        return None if self._root.is_dir() else "Mount it or create it, or change `landing`"

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        folder = self._root / prefix
        try:
            with os.scandir(folder) as listing:
                return [entry for entry in listing if not _NOT_A_DELIVERY.match(entry.name)]
        except (FileNotFoundError, NotADirectoryError):
            if folder.is_symlink() and not folder.exists():
                raise OSError(f"it is a link to {folder.readlink()}, which is not there") from None
            return []


class Store(Folder):
    def __init__(self, address: Address) -> None:
        import fsspec

        self._store, root = fsspec.url_to_fs(address.reveal())
        # A sensor's process lives long, and must see each new file.
        self._store.invalidate_cache()
        self._root: str = root.rstrip("/")

    def walk(self, prefix: str) -> Iterator[tuple[str, FileState]]:
        for name, details in self._find(f"{self._root}/{prefix}"):
            path = name.removeprefix(f"{self._root}/")
            is_file = details["type"] == "file" and path.startswith(prefix) and not path.endswith("/")
            if is_file and not any(map(_NOT_A_DELIVERY.match, path.removeprefix(prefix).split("/"))):
                yield path, _remote_state(details)

    def names(self, prefix: str) -> dict[str, bool]:
        found = self._entries(f"{self._root}/{prefix}").items()
        return {name: each["type"] == "directory" for name, each in found if not _NOT_A_DELIVERY.match(name)}

    def state(self, path: str) -> FileState | None:
        whole = f"{self._root}/{path}"
        try:
            return _remote_state(self._store.info(whole))
        except FileNotFoundError:
            # Some clients say this of any failure, so a listing must agree.
            folder, _, name = whole.rpartition("/")
            details = self._entries(folder).get(name)
            return _remote_state(details) if details else None

    def absence(self) -> str | None:
        try:
            self._store.info(self._root or "/")
        except FileNotFoundError:
            return "Check `landing`. If it is only empty, keep a file in it, such as .keep"
        except PermissionError:
            # The right to list may cover only the sources' own folders.
            pass
        return None

    def download(self, path: str, target: Path) -> None:
        self._store.get_file(f"{self._root}/{path}", str(target))

    def drop_client(self) -> None:
        """fsspec keeps a client for the life of the process, even one whose connection has closed."""
        self._store.clear_instance_cache()

    def _find(self, folder: str) -> Iterator[tuple[str, _Details]]:
        """An object store lists a whole tree at once. For the others, `find` skips what it cannot read."""
        if self._store.async_impl:
            yield from self._store.find(folder, detail=True).items()
            return
        for name, details in self._entries(folder).items():
            whole = f"{folder.rstrip('/')}/{name}"
            yield from self._find(whole) if details["type"] == "directory" else [(whole, details)]

    def _entries(self, folder: str) -> dict[str, _Details]:
        folder = folder.rstrip("/") or "/"
        try:
            listing = self._store.ls(folder, detail=True)
        except FileNotFoundError:
            return {}
        # The FTP client gives an empty list for a listing that failed, and caches only those that did not.
        if "ftp" in _protocols(self._store) and folder not in self._store.dircache:
            raise OSError(f"the server did not list {folder}")
        named = {each["name"].rstrip("/"): each for each in listing}
        return {name.rpartition("/")[2]: each for name, each in named.items() if name != folder}


def _protocols(store: Any) -> tuple[str, ...]:
    return (store.protocol,) if isinstance(store.protocol, str) else tuple(store.protocol)


def _local_state(status: os.stat_result) -> FileState:
    modified_at = EPOCH + timedelta(microseconds=status.st_mtime_ns // 1000)
    return status.st_size, modified_at, str(status.st_ctime_ns)


def _remote_state(details: _Details) -> FileState:
    time = _remote_time(next((details[key] for key in _TIME_KEYS if details.get(key) is not None), ""))
    # Stores keep whole seconds. The tag fills the rest, to tell apart two writes within one second.
    if tag := (details.get("etag") or details.get("ETag") or "").strip('"'):
        time = time.replace(microsecond=crc32(tag.encode()) % 1_000_000)
    return details["size"], time, tag


def _remote_time(given: datetime | float | str) -> datetime:
    if isinstance(given, str):
        try:
            # FTP runs the date and the time together.
            given = datetime.fromisoformat(re.sub(r"^(\d{8})(\d{6})", r"\1T\2", given))
        except ValueError:
            raise OSError("the store does not give the exact time at which a file was written") from None
    time = given if isinstance(given, datetime) else datetime.fromtimestamp(given, UTC)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
