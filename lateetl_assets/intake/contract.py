"""What intake takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from lateetl_assets.warehouse.sql import Sql


@dataclass(frozen=True)
class Landed:
    """Something that a source offers now: a file, the rows in the model, or a table's new rows."""

    source: str
    # Relative to the landing folder, with forward slashes.
    path: str
    size: int
    modified_at: datetime
    # Changes whenever the file is written, even by a tool that gives it back its size and time.
    stamp: str = ""


@dataclass(frozen=True)
class Fingerprint:
    """What a delivery is known by, wherever it lies and however it is packed."""

    checksum: str
    # The digest and size of the bytes once they are unpacked, and the digests of some of their beginnings.
    content: str
    size: int
    beginnings: Mapping[int, str] = field(default_factory=dict)
    kind: Literal["file", "table", "frame", "model"] = "file"
    # It has only some of the source's rows.
    is_partial: bool = False
    # For the source itself, to be given back once the delivery has loaded.
    bookmark: dict[str, Any] | None = None

    def extends(self, content: str, size: int) -> bool:
        return size < self.size and self.beginnings.get(size) == content


@dataclass(frozen=True)
class Delivery:
    """Landed bytes that have their row in dim_datafeed. Keys rise in delivery order."""

    datafeed_key: int
    landed: Landed
    checksum: str


@dataclass
class Staged:
    """One feed's deliveries, typed.

    `rows` is a query on the local DuckDB, or None if every delivery was refused. It has the feed's
    fields, and:

    - `datafeed_key` and `_line`: where the row stands. Both are BIGINT, and the pair is unique;
    - `_flags`: the sum of its indicators;
    - `_rejection`: NULL, or why the row is bad. Fields that could be read keep their value;
    - `_raw`: for a rejected or filtered row, its source values as a JSON object;
    - `_is_filtered`: the feed's filter left it out. Such a row is never rejected;
    - for a feed with values, `_name`, `_value` (text) and `_number` (DOUBLE, if the value is one). A good
      line then gives one row per value. Any other line, or one with no value, gives one with `_name` ''.
      In the long form, a name with no value keeps its name, because it may be a factless observation.
    """

    rows: Sql | None
    refusals: dict[int, str] = field(default_factory=dict)
    # Worth telling once, by datafeed key: ignored columns, a totals row.
    notes: dict[int, list[str]] = field(default_factory=dict)
    # False when `rows` reads a table of a remote warehouse, and so runs there, with no `Engine.from_local`.
    is_local: bool = True
