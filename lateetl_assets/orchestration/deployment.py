"""One star in one Dagster project: what its assets, jobs and sensors are called."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain, count
from pathlib import Path

import dagster as dg

from lateetl_assets.errors import ModelError
from lateetl_assets.model.clock import utc_now
from lateetl_assets.model.publish import Destination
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

    def own_key(self, name: str) -> dg.AssetKey:
        """For a source or a copy. Two stars may share a prefix, and such a name."""
        star = [] if self.name in (DEFAULT_NAME, *self.key_prefix) else [self.name]
        return dg.AssetKey([*self.key_prefix, *star, name])

    @cached_property
    def tables_by_key(self) -> dict[dg.AssetKey, StarTable]:
        return {self.key(table): table for table in self.star.tables.values()}

    @cached_property
    def copies_by_key(self) -> dict[dg.AssetKey, Destination]:
        """Each is named after its file or schema, and numbered if an earlier one has that name."""
        found: dict[dg.AssetKey, Destination] = {}
        for each in dict.fromkeys(self.star.model.publish):
            name = re.sub(
                r"\W+", "_", each.name if isinstance(each, Path) else each.schema_name, flags=re.ASCII
            )
            suffixes = chain([""], (f"_{number}" for number in count(2)))
            keys = (self.own_key(f"published_{name}{suffix}") for suffix in suffixes)
            found[next(key for key in keys if key not in found)] = each
        return found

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
