"""What the loader asks of intake: what is on offer, its checksum, and its typed rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import duckdb
import xxhash

from lateetl_assets.errors import LateEtlError, WarehouseError
from lateetl_assets.intake.contract import Delivery, Landed, Staged
from lateetl_assets.intake.landing import EPOCH, download, is_remote, list_landed, look_again
from lateetl_assets.intake.readers.files import stage_files
from lateetl_assets.intake.readers.parquet import File
from lateetl_assets.intake.readers.rejects import stage_rejects
from lateetl_assets.intake.readers.spool import Record, Shape, Spool
from lateetl_assets.intake.staging import Staging
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.engine import Engine

_CHUNK = 1 << 20


class Intake:
    def __init__(self, engine: Engine, landing: str, frames: Mapping[str, object] | None = None) -> None:
        self._engine, self._landing, self._frames = engine, landing, frames or {}

    def offered(
        self, feed: Feed, last_checksum: Callable[[str], str | None] = lambda path: None
    ) -> list[Landed]:
        if feed.inline is not None:
            stamp = EPOCH + timedelta(microseconds=xxhash.xxh3_64_intdigest(repr(feed.inline).encode()) >> 16)
            return [Landed(feed.source_name, feed.source_name, len(feed.inline), stamp)]
        return list_landed(self._landing, feed.source_name, feed.source)

    def checksum(self, feed: Feed, landed: Landed) -> str:
        if feed.inline is not None:
            return xxhash.xxh3_128_hexdigest(repr(feed.inline).encode())
        digest = xxhash.xxh3_128()
        try:
            with Path(self._landing, landed.path).open("rb") as file:
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
        except OSError as error:
            raise LateEtlError(f"it cannot be read ({error.strerror})") from error
        return digest.hexdigest()

    @contextmanager
    def stage(self, feed: Feed, deliveries: Sequence[Delivery]) -> Iterator[Staged]:
        with Workspace(self._engine.local) as space:
            staging = Staging(space, feed)
            if feed.inline is not None:
                spool = Spool(space)
                headers = tuple(field.header or field.name for field in feed.fields)
                records = [Record(n, [cell or "" for cell in row]) for n, row in enumerate(feed.inline, 1)]
                for delivery in deliveries:
                    spool.add(delivery.datafeed_key, delivery.landed.path, Shape(headers, ","), records)
                for batch in spool.batches():
                    staging.add(batch)
            else:
                stage_files(
                    staging,
                    [
                        File(d.datafeed_key, d.landed.path, Path(self._landing, d.landed.path))
                        for d in deliveries
                    ],
                )
            yield staging.result()

    @contextmanager
    def restage(self, feed: Feed, rejects: Iterable[tuple[int, int, str, str]]) -> Iterator[Staged]:
        with Workspace(self._engine.local) as space:
            staging = Staging(space, feed)
            stage_rejects(staging, rejects)
            yield staging.result()

    def changed(self, feed: Feed, deliveries: Sequence[Delivery]) -> list[Delivery]:
        if feed.inline is not None:
            return []
        return [d for d in deliveries if look_again(self._landing, d.landed) != d.landed]
