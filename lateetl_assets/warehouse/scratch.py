"""Temporary folders. They hold delivered data, so one that a killed process left must not stay."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock

_PREFIX = "lateetl-scratch-"


class ScratchFolder:
    """It goes when it is closed or collected. A lock, which dies with the process, shows it is in use."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), _PREFIX + uuid4().hex)
        lock = _take(self.path)
        self.close = weakref.finalize(self, _remove, self.path, lock)
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def remove_abandoned_scratch() -> None:
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "?" * 32):
        # It is in use, or is another user's.
        with suppress(OSError):
            _remove(folder, _take(folder))


def _take(folder: Path) -> BaseFileLock:
    lock = FileLock(folder.with_suffix(".lock"), thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
