"""What a published schema remembers: whose copy it is, as of when, and what in it lateetl made.

It is kept in the schema, so it is committed, backed up and restored together with the rows.
"""

import json
from dataclasses import asdict, dataclass, field

from lateetl_assets.publishing.database.session import Session, literal
from lateetl_assets.publishing.digests import Digests

LABEL = "lateetl_publication"


@dataclass
class Entry:
    """Of one table or view. Users may have added columns, indexes and comments of their own."""

    columns: list[str] = field(default_factory=list)
    indexes: list[list[str]] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    # A digest of how its rows were defined when they were sent. None until they are.
    definition: str | None = None
    digests: Digests = field(default_factory=dict)


@dataclass
class SchemaLabel:
    # Both must match: a clone shares the first run, and a rebuilt warehouse the place.
    first_run: str | None
    warehouse: str
    # The last execution whose changes it has.
    change_key: int = 0
    run_id: str | None = None
    erasure: str | None = None
    # A digest of what changes without any execution: descriptions, and the paths and times of deliveries.
    unaudited: str | None = None
    entries: dict[str, Entry] = field(default_factory=dict)

    @classmethod
    def read(cls, session: Session) -> "SchemaLabel | None":
        for (written,) in session.rows(f"SELECT label FROM {LABEL}"):
            values = json.loads(written)
            entries = {name: Entry(**each) for name, each in values.pop("entries").items()}
            return cls(**values, entries=entries)
        return None

    def write(self, session: Session) -> None:
        written = literal(json.dumps(asdict(self)))
        session.run(f"DELETE FROM {LABEL}", f"INSERT INTO {LABEL} (label) VALUES ({written})")
