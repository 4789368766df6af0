"""One table's model and deliveries, as the machine that draws operations keeps them."""

from dataclasses import dataclass, replace
from datetime import datetime

HEADER = "id,at,rev,void,tag,note,n\n"
KINDS = ("fact", "log", "dimension", "undated dimension", "dimension snapshots", "fact snapshots")
# Each with what it does in Python. `note` is not stored until the model declares it.
FORMULAS = {
    "n * 2": lambda row: None if row["n"] is None else row["n"] * 2,
    "abs(n)": lambda row: None if row["n"] is None else abs(row["n"]),
    "length(note)": lambda row: len(row["note"]),
}
FILTERS = {
    None: lambda row: True,
    "tag <> 'b'": lambda row: row["tag"] != "b",
    "rev < 2": lambda row: row["rev"] < 2,
    "note <> 'bb'": lambda row: row["note"] != "bb",
}


@dataclass(frozen=True)
class Model:
    kind: str
    timezone: str
    when_gone: str | None = None
    replace_by: str | None = None
    formula: str = "n * 2"
    filter: str | None = None
    number: str = "integer"
    has_versions: bool = False
    has_note: bool = False
    scd: int = 2
    source: str = "rows"
    # A fact that looks its members up in the dimension, with this policy.
    policy: str | None = None

    @property
    def is_dimension(self):
        return "dimension" in self.kind

    @property
    def is_snapshot(self):
        return "snapshots" in self.kind

    def declared(self):
        columns = {"id": "integer", "at": "timestamp", "rev": "integer", "void": "boolean", "tag": "text"}
        columns |= {"n": self.number, "total": {"type": "double", "derive": self.formula}}
        columns |= {"note": "text"} if self.has_note else {}
        table = {"source": self.source, "columns": columns, "filter": self.filter, "max_deleted": 1}
        table |= {"deleted": "void"} if self.kind != "log" else {}
        table |= {"version_at": "rev"} if self.has_versions else {}
        model = {
            "timezone": self.timezone,
            "sources": {self.source: {"files": "t", "when_gone": self.when_gone}},
        }
        if not self.is_dimension:
            replace_by = (
                "snapshot" if self.is_snapshot else {"at": ["at"]}.get(self.replace_by, self.replace_by)
            )
            table |= (
                {"append_only": True}
                if self.kind == "log"
                else {"grain": ["id"], "replace_by": replace_by or ()}
            )
            return model | {"facts": {"t": table | {"event_at": "at"}}}
        columns["tag"] = {"type": "text", "scd": self.scd}
        table |= {"key": ["id"], "snapshot": self.is_snapshot}
        table |= {"effective_at": "at"} if self.kind == "dimension" else {}
        model["dimensions"] = {"t": table}
        if self.policy:
            reference = {"t": {"key": ["id"], "when_missing": self.policy}}
            uses = {"use": "integer", "day": "date"}
            fact = {
                "source": "uses",
                "grain": ["use"],
                "event_at": "day",
                "columns": uses,
                "references": reference,
            }
            model["facts"] = {"uses": fact}
        return model


USES = "use,id,day\n" + "".join(f"{id}{day},{id},2024-01-0{day}\n" for id in (1, 2, 3) for day in (1, 2, 4))


@dataclass(frozen=True)
class Delivery:
    # Where its file first lay. It says nothing of moves or compression.
    path: str
    text: str
    at: datetime
    key: int = 0

    @property
    def lines(self):
        return self.text.splitlines(keepends=True)[1:]

    def followed_by(self, lines, at):
        return replace(self, text=HEADER + "".join(lines), at=at)


def line(id, day, rev, void, tag, n):
    """The note follows from the tag, so declaring it tells no rows apart."""
    return f"{id},2024-01-0{day} 23:30:00,{rev},{void},{tag},{tag * (1 + (tag == 'b'))},{n}\n"


def adopted_history(versions):
    """Versions of (id, year, tag), each of which lasts until its member's next."""
    ordered, rows = sorted({(id, year): tag for id, year, tag in versions}.items()), []
    for key, ((id, start), tag) in enumerate(ordered, 70):
        end = min((other for (same, other), _ in ordered if same == id and other > start), default="")
        rows.append(f"{key},{id},{start},{end},{start},1,{tag},{tag},1,2\n")
    return "t_key,id,valid_from,valid_to,at,rev,tag,note,n,total\n" + "".join(rows)
