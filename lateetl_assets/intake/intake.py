"""What the loader asks of intake: what is on offer, its checksum, and its typed rows."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import duckdb
import xxhash

from lateetl_assets.errors import LateEtlError, WarehouseError
from lateetl_assets.intake.contract import Delivery, Landed, Staged
from lateetl_assets.intake.formats.files import stage_files
from lateetl_assets.intake.formats.parquet import File
from lateetl_assets.intake.formats.rejects import stage_rejects
from lateetl_assets.intake.sources.inline import stage_inline
from lateetl_assets.intake.sources.landing import EPOCH, download, is_remote, list_landed, look_again
from lateetl_assets.intake.sources.table import Extract, extract_frame, extract_table, stage_extract
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.remote import stage_remotely
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Engine

_CHUNK = 1 << 20


class Intake:
    """One load's view of the sources. Call it outside any transaction, `changed` apart."""

    def __init__(self, engine: Engine, landing: str, frames: Mapping[str, object] | None = None) -> None:
        """`frames` are pandas or Arrow frames by source name, delivered after that source's files."""
        self._engine, self._landing, self._frames = engine, landing, frames or {}
        self._extracts: dict[tuple[str, Landed], Extract] = {}
        self._downloads: dict[Landed, Path] = {}

    def offered(
        self, feed: Feed, last_checksum: Callable[[str], str | None] = lambda _: None
    ) -> list[Landed]:
        """`last_checksum` gives, for a path, the checksum that this feed's table last loaded from it."""
        name = feed.source_name
        if feed.inline is not None:
            return [_stand_in(feed, name, len(feed.inline), _digest(feed.inline))]
        if name in self._frames:
            extract = extract_frame(self._engine, name, self._frames[name])
            return [
                *list_landed(self._landing, name, feed.source),
                self._offer(feed, f"{name} (frame)", extract),
            ]
        if not feed.source.is_files:
            return [
                self._offer(feed, name, extract_table(self._engine, name, feed.source, last_checksum(name)))
            ]
        return list_landed(self._landing, name, feed.source)

    def checksum(self, feed: Feed, landed: Landed) -> str:
        if feed.inline is not None:
            return _digest(feed.inline)
        if extract := self._extracts.get((feed.table, landed)):
            return extract.checksum
        digest = xxhash.xxh3_128()
        try:
            with self._local(landed).open("rb") as file:
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
        except OSError as error:
            raise LateEtlError(f"it cannot be read ({error.strerror})") from error
        return digest.hexdigest()

    @contextmanager
    def stage(self, feed: Feed, deliveries: Sequence[Delivery]) -> Iterator[Staged]:
        if deliveries and self._is_read_remotely(feed):
            [delivery] = deliveries
            yield stage_remotely(self._engine, feed, delivery, self._extracts[feed.table, delivery.landed])
            return
        with self._staged(feed, lambda staging: self._read(staging, deliveries)) as staged:
            yield staged

    @contextmanager
    def restage(self, feed: Feed, rejects: Iterable[tuple[int, int, str, str]]) -> Iterator[Staged]:
        """Put rejects, each a datafeed key, a line, a path and its `_raw`, through the feed as it is now."""
        with self._staged(feed, lambda staging: stage_rejects(staging, rejects)) as staged:
            yield staged

    def changed(self, feed: Feed, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """The files that were written to, or removed, since they were listed."""
        files = [
            d for d in deliveries if feed.inline is None and (feed.table, d.landed) not in self._extracts
        ]
        return [file for file in files if look_again(self._landing, file.landed) != file.landed]

    @contextmanager
    def _staged(self, feed: Feed, read: Callable[[Staging], None]) -> Iterator[Staged]:
        with Workspace(self._engine.local) as space:
            staging = Staging(space, feed)
            try:
                read(staging)
                staged = staging.result()
            except (duckdb.Error, OSError) as error:
                raise WarehouseError(f"The source {feed.source_name} could not be staged: {error}") from error
            yield staged

    def _read(self, staging: Staging, deliveries: Sequence[Delivery]) -> None:
        feed, files = staging.feed, []
        for delivery in deliveries:
            if feed.inline is not None:
                stage_inline(staging, delivery)
            elif extract := self._extracts.get((feed.table, delivery.landed)):
                stage_extract(staging, delivery, extract)
            else:
                files.append(File(delivery.datafeed_key, delivery.landed.path, self._local(delivery.landed)))
        stage_files(staging, files)

    def _is_read_remotely(self, feed: Feed) -> bool:
        is_table = not feed.source.is_files and feed.source_name not in self._frames
        return is_table and not isinstance(self._engine, DuckDBEngine)

    def _offer(self, feed: Feed, path: str, extract: Extract) -> Landed:
        landed = _stand_in(feed, path, extract.count, extract.checksum)
        self._extracts[feed.table, landed] = extract
        return landed

    def _local(self, landed: Landed) -> Path:
        """A file in an object store is fetched once, for its checksum and for every table that it feeds."""
        if not is_remote(self._landing):
            return Path(self._landing, landed.path)
        if landed not in self._downloads:
            copy = self._download_folder / str(len(self._downloads))
            download(self._landing, landed.path, copy)
            self._downloads[landed] = copy
        return self._downloads[landed]

    @cached_property
    def _download_folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="lateetl-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def _digest(content: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(content).encode())


def _stand_in(feed: Feed, path: str, rows: int, checksum: str) -> Landed:
    """Rows that are no file have no modification time, so theirs is made from their checksum."""
    stamp = EPOCH + timedelta(microseconds=int(checksum[:11], 16))
    return Landed(feed.source_name, path, rows, stamp)
