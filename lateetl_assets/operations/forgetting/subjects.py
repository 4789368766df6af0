"""Who has been forgotten. They are known by their source's columns, whatever the model becomes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from lateetl_assets.intake.values.headers import header_key
from lateetl_assets.model.column import Column
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import Columns
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.engine import Row
from lateetl_assets.warehouse.state import State
from lateetl_assets.warehouse.text import normal_text

FORGOTTEN = "forgotten members"


@dataclass(frozen=True)
class Subjects:
    """The members of a dimension that have one of these values in `key`, which may be part of theirs."""

    dimension: DimensionTable
    key: Columns
    members: Sequence[Row]


@dataclass(frozen=True)
class Request:
    dimension: str
    source: str
    # The key's columns, their names in the source, and their values as text.
    columns: list[str]
    headers: list[str]
    key: list[str]

    @classmethod
    def of(cls, dimension: DimensionTable, parts: Sequence[str]) -> "Request":
        """Raises ValueError for a key that the dimension cannot have."""
        feed, key = dimension.feeds[-1], _typed(dimension.key, parts)
        headers = {field.name: field.header or field.name for field in feed.fields}
        names = [part.name for part in dimension.key]
        return cls(
            dimension.name, feed.source_name, names, [headers[name] for name in names], [*map(str, key)]
        )

    def remember(self, state: State) -> None:
        others = [each for each in state.get(FORGOTTEN, []) if each != asdict(self)]
        state.set(FORGOTTEN, [*others, asdict(self)])

    def columns_in(self, dimension: DimensionTable) -> Columns | None:
        fields = dimension.feeds[-1].fields
        by_header = {header_key(header): field.name for field in fields for header in field.headers}
        by_name = {field.name.lower(): field.name for field in fields}
        pairs = zip(self.headers, self.columns, strict=True)
        names = [by_header.get(header_key(header)) or by_name.get(name.lower()) for header, name in pairs]
        return tuple(dimension.column(name) for name in names if name) if all(names) else None

    def subjects(self, star: Star) -> Iterator[Subjects]:
        """In its own dimension, and in each that has the same source and key."""
        own = star.dimensions.get(self.dimension)
        sources = {self.source, own.feeds[-1].source_name if own else None}
        for dimension in star.dimensions.values():
            key = self.columns_in(dimension)
            is_alike = key and dimension.feeds[-1].source_name in sources and {*key} <= {*dimension.key}
            if key and (dimension is own or is_alike):
                # With another type, the column cannot have this value.
                with suppress(ValueError):
                    yield Subjects(dimension, key, [_typed(key, self.key)])


def requests(state: State) -> list[Request]:
    return [Request(**each) for each in state.get(FORGOTTEN, [])]


def forgotten_subjects(star: Star, state: State) -> list[Subjects]:
    return subjects_of(requests(state), star)


def subjects_of(asked: Sequence[Request], star: Star) -> list[Subjects]:
    members: dict[tuple[DimensionTable, Columns], list[Row]] = {}
    for each in (subjects for request in asked for subjects in request.subjects(star)):
        members.setdefault((each.dimension, each.key), []).extend(each.members)
    return [Subjects(*place, [*dict.fromkeys(found)]) for place, found in members.items()]


def _typed(key: Columns, parts: Sequence[str]) -> Row:
    return tuple(
        Column(type=column.type, default=normal_text(part)).default
        for column, part in zip(key, parts, strict=True)
    )
