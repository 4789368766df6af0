"""Files in the landing folder."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import xxhash

from lateetl_assets.intake.batch import File, Refusal
from lateetl_assets.intake.contract import Delivery, Fingerprint, Landed
from lateetl_assets.intake.formats.files import stage_files
from lateetl_assets.intake.formats.packing import content_of, is_packed
from lateetl_assets.intake.sources.landing import download, is_remote, list_landed, look_again
from lateetl_assets.intake.sources.reader import SourceReader
from lateetl_assets.intake.staging import Staging
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.scratch import ScratchFolder

_CHUNK = 1 << 20


class LocalCopies:
    """A file in an object store is fetched once, for its checksum and for every table that it feeds."""

    def __init__(self, landing: str) -> None:
        self.landing = landing
        self._downloads: dict[Landed, Path] = {}

    def of(self, landed: Landed) -> Path:
        if not is_remote(self.landing):
            return Path(self.landing, landed.path)
        if landed not in self._downloads:
            copy = self._folder.path / str(len(self._downloads))
            download(self.landing, landed.path, copy)
            self._downloads[landed] = copy
        return self._downloads[landed]

    @cached_property
    def _folder(self) -> ScratchFolder:
        return ScratchFolder()


class FileReader(SourceReader):
    def __init__(self, feed: Feed, copies: LocalCopies) -> None:
        self._feed, self._copies = feed, copies

    def list(self) -> Sequence[Landed]:
        return list_landed(self._copies.landing, self._feed.source_name, self._feed.source)

    def fingerprint(self, landed: Landed, sizes: Collection[int]) -> Fingerprint:
        file = self._copies.of(landed)
        try:
            with file.open("rb") as opened:
                as_it_lies = _fingerprint(iter(lambda: opened.read(_CHUNK), b""), sizes)
        except OSError as error:
            raise Refusal(f"it cannot be read ({error.strerror})") from error
        # One that cannot be unpacked is refused when it is read.
        with suppress(Refusal, OSError):
            if is_packed(landed.path):
                return replace(
                    _fingerprint(content_of(file, landed.path), sizes), checksum=as_it_lies.checksum
                )
        return as_it_lies

    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> None:
        files = (
            File(each.datafeed_key, each.landed.path, self._copies.of(each.landed)) for each in deliveries
        )
        stage_files(staging, [*files])

    def has_changed(self, landed: Landed) -> bool:
        return look_again(self._copies.landing, landed) != landed


def _fingerprint(chunks: Iterable[bytes], sizes: Collection[int]) -> Fingerprint:
    digest, size, due, beginnings = xxhash.xxh3_128(), 0, sorted(set(sizes), reverse=True), {}
    for chunk in (memoryview(each) for each in chunks):
        start = 0
        while due and (end := due[-1] - size) <= len(chunk):
            digest.update(chunk[start:end])
            start, beginnings[due.pop()] = end, digest.hexdigest()
        digest.update(chunk[start:])
        size += len(chunk)
    return Fingerprint(digest.hexdigest(), digest.hexdigest(), size, beginnings)
