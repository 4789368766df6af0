"""What `explain` gives. Each part has its figures as fields, and tells them in plain words as `notes`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Origin:
    """Where a row came from. A deletion by absence from a snapshot stands on no line."""

    path: str
    line: int | None
    received_at: datetime

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}" if self.line else self.path


@dataclass(frozen=True)
class Wait:
    since: datetime
    # None while the row is still queued.
    until: datetime | None
    reason: str


@dataclass(frozen=True)
class Pointer:
    """The member, profile or group that one of a fact's keys leads to, and why."""

    reference: str
    column: str
    key: int
    why: str


@dataclass(frozen=True)
class Rekeying:
    at: datetime
    # The command that did it.
    operation: str
    column: str
    former_key: int
    # The latest record that the member had received by then.
    after: Origin | None


@dataclass
class RowStory:
    """One row of a fact, or one record of a dimension."""

    origin: Origin
    state: str
    # Typed values, or the source's text if the row was never typed.
    values: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    wait: Wait | None = None
    superseded_by: Origin | None = None
    pointers: list[Pointer] = field(default_factory=list)
    rekeyings: list[Rekeying] = field(default_factory=list)


@dataclass(frozen=True)
class Version:
    key: int
    valid_from: datetime
    valid_to: datetime
    is_current: bool
    is_inferred: bool
    is_deleted: bool
    values: dict[str, Any]
    notes: list[str]


@dataclass
class Story:
    """All that is known of one grain of a fact, or one member of a dimension."""

    table: str
    key: dict[str, Any]
    headline: str
    # Oldest first.
    rows: list[RowStory] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Explanation:
    stories: list[Story] = field(default_factory=list)
    # What holds for them all, or why there are none.
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line of the telling, with its depth. A heading has depth 0."""
        for story in self.stories:
            yield 0, story.headline
            yield from ((1, note) for note in story.notes)
            parts: list[Version | RowStory] = [*story.versions, *story.rows]
            for heading, *details in (part.notes for part in parts):
                yield 1, heading
                yield from ((2, note) for note in details)
        yield from ((0, note) for note in self.notes)

    def __str__(self) -> str:
        return "\n".join("  " * depth + line for depth, line in self.lines())
