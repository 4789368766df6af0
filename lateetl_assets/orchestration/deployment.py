"""One star in one Dagster project: what its assets, jobs and sensors are called."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import dagster as dg

from lateetl_assets.errors import ModelError
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import StarTable

Clock = Callable[[], datetime]

DEFAULT_NAME = "lateetl"


@dataclass(frozen=True)
class AssetOptions:
    """Overrules the star's settings for one table. A key has / between its parts."""

    key: str | None = None
    group: str | None = None
    owners: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Deployment:
    star: Star
    name: str = DEFAULT_NAME
    key_prefix: Sequence[str] = ()
    group: str | None = None
    owners: Sequence[str] = ()
    assets: Mapping[str, AssetOptions] = field(default_factory=dict)
    clock: Clock = utc_now
    model_file: Path | None = None

    @contextmanager
    def naming_the_model(self) -> Iterator[None]:
        """A project may have several models, and Dagster has no working folder to tell which is meant."""
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{self.model_file or f'the model in {self.star.folder}'}: {error}") from None

    def named(self, part: str) -> str:
        """The name of a job, a sensor or a resource, which must differ from a second star's."""
        return f"{self.name}_{part}"

    @property
    def resource_key(self) -> str:
        return self.named("warehouse")

    def options(self, table: StarTable) -> AssetOptions:
        return self.assets.get(table.name, AssetOptions())

    def key(self, table: StarTable) -> dg.AssetKey:
        given = self.options(table).key
        return dg.AssetKey.from_user_string(given) if given else dg.AssetKey([*self.key_prefix, table.table])

    @cached_property
    def tables_by_key(self) -> dict[dg.AssetKey, StarTable]:
        return {self.key(table): table for table in self.star.tables.values()}

    def tables_of(self, keys: Collection[dg.AssetKey]) -> list[StarTable]:
        return [table for key, table in self.tables_by_key.items() if key in keys]

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Every source that delivers, in the order in which their tables load."""
        feeds = (feed for table in self.star.tables.values() for feed in table.feeds)
        return {feed.source_name: feed.source for feed in feeds if feed.inline is None}

    def fed_by(self, sources: Collection[str]) -> list[StarTable]:
        tables = self.star.tables.values()
        return [table for table in tables if any(feed.source_name in sources for feed in table.feeds)]

    def needed_by(self, table: StarTable) -> list[StarTable]:
        """The tables in which it looks things up, and those that its sources read."""
        return [*table.inputs, *self.star.upstream(table)]

    def with_dependants(self, tables: Iterable[StarTable]) -> list[StarTable]:
        """These tables and all that a change in them can affect, in loading order."""
        found = set(tables)
        for table in self.star.tables.values():
            if found.intersection(self.needed_by(table)):
                found.add(table)
        return [table for table in self.star.tables.values() if table in found]

    def sources_before(self, source: str) -> list[str]:
        """The sources of the tables in which this source's rows look things up, at any remove."""
        own = set(self.fed_by([source]))
        return [
            other
            for other in self.sources
            if other != source
            and any(own.intersection(self.with_dependants([each])[1:]) for each in self.fed_by([other]))
        ]
