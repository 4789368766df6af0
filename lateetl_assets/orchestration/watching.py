"""Looking at a source's files from tick to tick: which are at rest, and whether those have changed."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from operator import attrgetter
from pathlib import Path

import xxhash
from pydantic import BaseModel

from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.contract import Landed
from lateetl_assets.intake.sources.landing import is_remote, list_landed
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.orchestration.limits import SourceLimit, was_just_written

# A file that is being written is among the newest, whatever the clock of the machine that writes it.
WATCHED_FILES = 100
# A source with this many files is only glanced at between listings: at its folders, and its newest files.
MANY_FILES = 2000
GLANCED_FILES = 10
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


class _Glance(BaseModel):
    paths: list[str]
    digest: str
    listed_at: datetime


class Watch(BaseModel):
    """Dagster stores it with every tick, so it remembers single files only while some are changing."""

    # The last look, if it found every file at rest.
    rest: Sighting | None = None
    # Otherwise, the marks of the newest files, by when each was first seen as it now is.
    same_since: dict[datetime, str] = {}
    glance: _Glance | None = None

    def look(self, star: Star, name: str, source: Source, now: datetime) -> Sighting:
        known = self.glance
        glanced = _glance(star, name, source, known.paths) if known else NOTHING
        if self.rest and known and glanced == known.digest and abs(now - known.listed_at) < BETWEEN_LISTINGS:
            return self.rest
        try:
            files = list_landed(star.landing, name, source)
        except LateEtlError:
            self.glance = None
            # Its tables' load fails with the cause, and the other sources go on. If the load can list it
            # after all, it must take the files, or facts would meet their policies without their members.
            return Sighting(digest="unreadable", limit=SourceLimit(up_to=datetime.max.isoformat()))
        newest = heapq.nlargest(WATCHED_FILES, files, key=attrgetter("modified_at"))
        paths = [each.path for each in newest[:GLANCED_FILES]]
        self.glance = (
            _Glance(paths=paths, digest=glanced, listed_at=now) if len(files) >= MANY_FILES else None
        )
        if self.rest and self.rest.digest == _digest(files, now):
            return self.rest
        seen = self._sight(files, newest, now, star.model.automation.settle)
        self.rest, self.same_since = (None, self.same_since) if seen.is_growing else (seen, {})
        return seen

    def _sight(
        self, files: Sequence[Landed], newest: Sequence[Landed], now: datetime, settle: timedelta
    ) -> Sighting:
        before = {mark: time for time, marks in self.same_since.items() for mark in marks.split()}
        marks, growing = defaultdict(list), set()
        for file in newest:
            mark = xxhash.xxh32_hexdigest(_state(file).encode())
            marks[since := before.get(mark, now)].append(mark)
            if since > now - settle:
                growing.add(file.path)
        self.same_since = {time: " ".join(each) for time, each in marks.items()}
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


def _glance(star: Star, name: str, source: Source, newest: Iterable[str]) -> str:
    """Changes when a file comes or goes, or one of the newest is written. A store gives no such sign."""
    if is_remote(star.landing):
        return NOTHING
    folders = (folder for folder, _, _ in os.walk(Path(star.landing, "" if source.files else name)))
    digest = xxhash.xxh3_64()
    for path in (*folders, *newest):
        with suppress(OSError):
            status = Path(star.landing, path).stat()
            digest.update(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} ".encode())
    return digest.hexdigest()


def _state(file: Landed) -> str:
    return f"{file.path} {file.size} {file.modified_at} {file.stamp}"


def _digest(files: Sequence[Landed], now: datetime) -> str:
    # A file dated in the future looks freshly written as its time passes, so a run may have left it then.
    listing = "\n".join(f"{_state(each)} {each.modified_at > now}" for each in files)
    return xxhash.xxh3_64_hexdigest(listing.encode()) if files else NOTHING
