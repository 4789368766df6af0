"""What the loader asks of intake: what is on offer, its fingerprint, and its typed rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import duckdb

from lateetl_assets.errors import WarehouseError
from lateetl_assets.intake.batch import Batch
from lateetl_assets.intake.contract import Delivery, Fingerprint, Landed, Staged
from lateetl_assets.intake.formats.rejects import stage_rejects
from lateetl_assets.intake.sources.cursor import Visit
from lateetl_assets.intake.sources.database import DatabaseReader, Snapshots
from lateetl_assets.intake.sources.files import FileReader, LocalCopies
from lateetl_assets.intake.sources.inline import InlineReader
from lateetl_assets.intake.sources.reader import SourceReader
from lateetl_assets.intake.sources.table import FrameReader, TableReader
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.values.remote import stage_remotely
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.engine import Engine


class Intake:
    """One load's view of the sources. Call it outside any transaction, `changed` apart."""

    def __init__(self, engine: Engine, landing: str, frames: Mapping[str, object] | None = None) -> None:
        """`frames` are pandas or Arrow frames by source name, delivered after that source's files."""
        self._engine, self._copies, self._frames = engine, LocalCopies(landing), frames or {}
        self._offers: dict[tuple[str, Landed], SourceReader] = {}
        self._snapshots = Snapshots()

    def offered(self, feed: Feed, visit: Visit | None = None, alike: Sequence[Feed] = ()) -> list[Landed]:
        """The feeds that are `alike` each get the same rows on the same lines."""
        readers = self._readers(feed, visit or Visit(utc_now()), alike)
        offers = {landed: reader for reader in readers for landed in reader.list()}
        self._offers |= {(feed.table, landed): reader for landed, reader in offers.items()}
        return [*offers]

    def fingerprint(self, feed: Feed, landed: Landed, sizes: Collection[int] = ()) -> Fingerprint:
        """Raises `Refusal` for a file that cannot be read."""
        return self._reader_of(feed, landed).fingerprint(landed, sizes)

    @contextmanager
    def stage(self, feed: Feed, deliveries: Sequence[Delivery]) -> Iterator[Staged]:
        by_reader: dict[SourceReader, list[Delivery]] = {}
        for each in deliveries:
            by_reader.setdefault(self._reader_of(feed, each.landed), []).append(each)

        def read(staging: Staging) -> Staged | None:
            return next(filter(None, [reader.read(staging, own) for reader, own in by_reader.items()]), None)

        with self._staged(feed, read) as staged:
            yield staged

    @contextmanager
    def restage(self, feed: Feed, rejects: Iterable[tuple[int, int, str, str]]) -> Iterator[Staged]:
        """Put rejects, each a datafeed key, a line, a path and its `_raw`, through the feed as it is now."""
        with self._staged(feed, lambda staging: stage_rejects(staging, rejects)) as staged:
            yield staged

    @contextmanager
    def stage_stored(self, feed: Feed, batch: Batch) -> Iterator[Staged]:
        """Put rows that are in the warehouse through the feed."""

        def read(staging: Staging) -> Staged | None:
            if not self._engine.is_local:
                return stage_remotely(self._engine, feed, batch)
            staging.add(batch)
            return None

        with self._staged(feed, read) as staged:
            yield staged

    def changed(self, feed: Feed, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """The files that were written to, or removed, since they were listed."""
        return [each for each in deliveries if self._reader_of(feed, each.landed).has_changed(each.landed)]

    def close(self) -> None:
        """Let go of the databases that were read."""
        self._snapshots.close()

    def _readers(self, feed: Feed, visit: Visit, alike: Sequence[Feed]) -> Iterator[SourceReader]:
        name = feed.source_name
        if feed.inline is not None:
            yield InlineReader(feed)
        elif feed.source.is_files:
            yield FileReader(feed, self._copies)
        elif feed.source.url and name not in self._frames:
            yield DatabaseReader(self._engine, self._snapshots, feed, visit, alike)
        elif name not in self._frames:
            yield TableReader(self._engine, feed, visit)
        if name in self._frames:
            yield FrameReader(self._engine, name, self._frames[name])

    def _reader_of(self, feed: Feed, landed: Landed) -> SourceReader:
        return self._offers[feed.table, landed]

    @contextmanager
    def _staged(self, feed: Feed, read: Callable[[Staging], Staged | None]) -> Iterator[Staged]:
        with Workspace(self._engine.local) as space:
            staging = Staging(space, feed)
            try:
                staged = read(staging) or staging.result()
            except (duckdb.Error, OSError) as error:
                raise WarehouseError(f"The source {feed.source_name} could not be staged: {error}") from error
            yield staged
