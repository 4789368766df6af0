"""Taking turns at a warehouse file, between processes and between threads.

The operating system frees a turn when its holder dies. The holder leaves a note for those who wait.
"""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock

from lateetl_assets.warehouse.holder import Holder


class Lock:
    def __init__(self, warehouse: Path, *, writes: bool) -> None:
        self._folder = warehouse.with_name(f"{warehouse.name}.locks")
        self._turn = FileLock(self._folder / "turn", thread_local=False)
        self._note = self._folder / "holder.json"
        self._warehouse, self._writes = warehouse, writes
        self._me: Holder | None = None

    def take(self) -> Holder | None:
        """Take the turn if it is free. If not, say who has it."""
        if not self._folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / ".gitignore").write_text("*\n", encoding="utf-8")
        # The turn and the note change hands together, so a dead holder's note is never read.
        with self._gate():
            try:
                self._turn.acquire(blocking=False)
            except TimeoutError:
                return Holder(**json.loads(self._note.read_bytes()))
            self._me = Holder.this_thread(writes=self._writes)
            try:
                self._write_note(self._me)
            except BaseException:
                self._turn.release()
                raise
        return None

    def share_state(self, rows: list[tuple[str, str]]) -> None:
        if self._me:
            # A full disk must not make a commit look failed.
            with suppress(OSError):
                self._write_note(replace(self._me, state=rows))

    def release(self) -> None:
        """The note goes too, because the state in it may quote delivered values."""
        try:
            if self._me:
                with suppress(OSError), self._gate():
                    self._note.unlink()
                    self._turn.release()
        finally:
            self._turn.release()

    def _gate(self) -> FileLock:
        return FileLock(self._folder / "gate")

    def _write_note(self, holder: Holder) -> None:
        draft = self._note.with_suffix(".draft")
        draft.touch()
        # It is as private as the warehouse.
        with suppress(FileNotFoundError):
            shutil.copymode(self._warehouse, draft)
        draft.write_text(json.dumps(asdict(holder)), encoding="utf-8")
        draft.replace(self._note)
