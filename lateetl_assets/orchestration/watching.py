"""Looking at a source's files from tick to tick: which are at rest, and whether those have changed."""

import heapq
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from operator import attrgetter
from pathlib import Path

import xxhash
from pydantic import BaseModel

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Landed
from lateetl_assets.intake.sources.landing import is_remote, list_landed, look_again
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.orchestration.limits import SourceLimit, was_just_written

# A file that is being written is among the newest, whatever the clock of the machine that writes it.
WATCHED_FILES = 100
# A source with this many files is only glanced at between listings.
MANY_FILES = 2000
BETWEEN_LISTINGS = timedelta(minutes=1)
NOTHING = ""


class Sighting(BaseModel):
    """A source's files that are at rest."""

    digest: str = NOTHING
    files: int = 0
    limit: SourceLimit = SourceLimit(up_to=datetime.min.isoformat())
    is_growing: bool = False
    # Every watched file is new, so older ones may belong to the same copy.
    is_mid_burst: bool = False


class _Watched(BaseModel):
    size: int
    modified_at: datetime
    same_since: datetime


class Watch(BaseModel):
    """It is kept in the sensor's cursor, so it stays small however many files there are."""

    last: Sighting = Sighting()
    listed_at: datetime = datetime.min
    folders: str | None = None
    newest: dict[str, _Watched] = {}

    def look(self, star: Star, name: str, source: Source, now: datetime) -> Sighting:
        folders = _folder_times(star.landing, name, source) if self.last.files >= MANY_FILES else None
        if folders is None or folders != self.folders or self._needs_listing(star.landing, name, now):
            self.folders, self.listed_at = folders, now
            try:
                self.last = self._sight(
                    list_landed(star.landing, name, source), now, star.model.automation.settle
                )
            except LateEtlError:
                # Its tables' load fails with the cause, and the other sources go on.
                self.last = Sighting(digest="unreadable")
        return self.last

    def _needs_listing(self, landing: str, name: str, now: datetime) -> bool:
        """Writing to a file leaves its folder's time alone, so the newest files are looked at one by one."""
        if self.last.is_growing or abs(now - self.listed_at) >= BETWEEN_LISTINGS:
            return True
        known = (Landed(name, path, each.size, each.modified_at) for path, each in self.newest.items())
        return not is_remote(landing) and any(look_again(landing, each) != each for each in known)

    def _sight(self, files: Sequence[Landed], now: datetime, settle: timedelta) -> Sighting:
        self._remember(files, now)
        growing = {path for path, each in self.newest.items() if each.same_since > now - settle}
        at_rest = [
            each for each in files if each.path not in growing and not was_just_written(each, now, settle)
        ]
        up_to = max((each.modified_at for each in at_rest), default=datetime.min)
        return Sighting(
            digest=_digest(at_rest, now),
            files=len(at_rest),
            limit=SourceLimit(up_to=up_to.isoformat(), growing=sorted(growing)),
            is_growing=len(at_rest) < len(files),
            is_mid_burst=len(growing) == WATCHED_FILES,
        )

    def _remember(self, files: Sequence[Landed], now: datetime) -> None:
        before, self.newest = self.newest, {}
        for file in heapq.nlargest(WATCHED_FILES, files, key=attrgetter("modified_at")):
            known = before.get(file.path)
            if known is None or (known.size, known.modified_at) != (file.size, file.modified_at):
                known = _Watched(size=file.size, modified_at=file.modified_at, same_since=now)
            self.newest[file.path] = known


def _folder_times(landing: str, name: str, source: Source) -> str:
    """Changes when a file comes, goes or is renamed. An object store has no such times."""
    digest = xxhash.xxh3_64()
    for folder, _, _ in () if is_remote(landing) else os.walk(Path(landing, "" if source.files else name)):
        with suppress(OSError):
            digest.update(f"{Path(folder).stat().st_mtime_ns} ".encode())
    return digest.hexdigest()


def _digest(files: Sequence[Landed], now: datetime) -> str:
    # A file dated in the future looks freshly written as its time passes, so a run may have left it then.
    listing = "\n".join(
        f"{each.path} {each.size} {each.modified_at} {each.modified_at > now}" for each in files
    )
    return xxhash.xxh3_64_hexdigest(listing.encode()) if files else NOTHING
