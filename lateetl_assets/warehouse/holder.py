"""Who has a warehouse, as those who wait for it are told."""

import os
import sys
import threading
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from socket import gethostname


@dataclass(frozen=True)
class Holder:
    program: str
    host: str
    pid: int
    thread: int
    since: str
    writes: bool
    # The rows of the state table, as last committed.
    state: list[tuple[str, str]] | None = None

    @classmethod
    def this_thread(cls, *, writes: bool) -> "Holder":
        # The program's arguments are left out, because they may hold credentials.
        program, since = Path(sys.argv[0]).name or "python", datetime.now().astimezone()
        return cls(program, *_this_thread(), since.isoformat(" ", "seconds"), writes)

    @property
    def is_this_thread(self) -> bool:
        return (self.host, self.pid, self.thread) == _this_thread()

    def __str__(self) -> str:
        doing = "writing" if self.writes else "reading"
        return f"{self.program} (PID {self.pid} on {self.host}), {doing} since {self.since}"


def _this_thread() -> tuple[str, int, int]:
    return gethostname(), os.getpid(), threading.get_ident()
