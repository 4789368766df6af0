"""Change events give the table that the database has, in any order, in any files and however often they come.

A table is changed at random, and its log is shuffled and cut up. After each step, a dimension and a fact
are compared with the events in force, played in the order of the log.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
import yaml

from tests.change_events import INTEGER, MICROSECONDS, TEXT, UNAVAILABLE, Topic, decimal
from tests.proof.models import DAYS
from tests.proof.reference import history, timelines
from tests.proof.test_any_order import MODELS, SEED
from tests.trail import Trail

SCHEMA = {"id": INTEGER, "tier": TEXT, "notes": TEXT, "credit": decimal(2), "since": MICROSECONDS}
COLUMNS = {
    "id": {"type": "integer"},
    "tier": {"type": "text", "scd": 2},
    "notes": {"type": "text", "scd": 2},
    "credit": {"type": "decimal(12,2)"},
    "since": {"type": "timestamp"},
}
POOLS = {
    "tier": ["x", "y", None],
    "notes": ["long", "longer", None],
    "credit": [Decimal("-1.28"), Decimal("1.28"), Decimal("0.05"), None],
    "since": DAYS,
}


@dataclass(frozen=True, eq=False)
class Event:
    op: str
    row: dict | None
    position: int
    at: datetime


def draw_log(random, count):
    """The events, and the table as they leave it. The clock often stands still, or goes back."""

    def drawn(key):
        return {"id": key} | {name: random.choice(pool) for name, pool in POOLS.items()}

    table, at = {key: drawn(key) for key in range(20)}, DAYS[0]
    log, truncations = (
        [Event("r", row, 1, at) for row in table.values()],
        random.sample(range(20, count - 60), 2),
    )
    for position in range(1, count):
        at += timedelta(hours=random.choice([0, 0, 0, 1, 2, -1]))
        key, other = random.sample(range(40), 2)
        if position in truncations:
            table, changes = {}, [("t", None)]
        elif key not in table:
            table[key] = drawn(key)
            changes = [("c", table[key])]
        elif random.random() < 0.7:
            old, name = table[key], random.choice([*POOLS])
            table[key] = old | {name: random.choice(POOLS[name])}
            is_kept = old["notes"] and name != "notes"
            changes = [("u", table[key] | ({"notes": UNAVAILABLE} if is_kept else {}))]
        else:
            old = table.pop(key)
            changes = [("d", random.choice([{"id": key}, dict.fromkeys(old) | {"id": key}, old]))]
            if other not in table:
                table[other] = old | {"id": other}
                changes.append(("c", table[other]))
        log += [Event(op, row, position, at) for op, row in changes]
    return log, table


def played(events, effective_at):
    """The table, and what is said of each key at each time. A later event overrules those of a later time."""
    table, last, said = {}, {}, {}
    for event in events:
        keys = [*table] if event.op == "t" else [event.row["id"]]
        for key in keys:
            row = None
            if event.op in "dt":
                table.pop(key, None)
            else:
                kept = {"notes": last.get(key, {}).get("notes")} if UNAVAILABLE in event.row.values() else {}
                row = table[key] = last[key] = event.row | kept
            at, sayings = row[effective_at] if row and effective_at else event.at, said.setdefault(key, {})
            overruled = [each for time in sorted(sayings) if time >= at for each in sayings.pop(time)]
            sayings[at] = [*overruled, row]
    return table, said


def compare(project, declared, events):
    table, said = played(events, declared.get("effective_at"))
    names = [*COLUMNS, "valid_from", "valid_to", "is_deleted"]
    versions = (
        each for sayings in said.values() for each in history.versions(declared, timelines.standing(sayings))
    )
    is_live = "id >= 0 AND valid_from < valid_to"
    found = project.rows(f"SELECT {', '.join(names)} FROM dim_thing WHERE {is_live} ORDER BY id, valid_from")
    wanted = [tuple(each[name] for name in names) for each in versions]
    assert found == sorted(wanted, key=lambda row: (row[0], row[-3]))
    facts = project.rows(f"SELECT {', '.join(COLUMNS)} FROM fact_things ORDER BY id")
    assert facts == [tuple(table[key].values()) for key in sorted(table)]
    return table


@pytest.mark.parametrize("seed", range(SEED, SEED + 2 + 4 * MODELS))
def test_the_warehouse_agrees_with_the_log_after_every_step(project, seed):
    random = Random(seed)
    topic = Topic(schema=SCHEMA if seed % 2 else None, is_mysql=seed % 4 in (1, 2))
    dimension = {"source": "log", "key": ["id"], "columns": COLUMNS} | (
        {"effective_at": "since"} if seed % 3 else {}
    )
    plain = {name: each["type"] for name, each in COLUMNS.items()}
    fact = {"source": "log", "grain": ["id"], "event_at": "since", "columns": plain}
    sources = {"log": {"format": "debezium"}}
    project.model(
        yaml.safe_dump({"sources": sources, "dimensions": {"thing": dimension}, "facts": {"things": fact}})
    )
    log, table = draw_log(random, 900)
    sent, files = [*log, *random.sample(log, 100)], {}
    random.shuffle(sent)

    trail = Trail(project)

    def deliver(path, events):
        files[path] = events
        project.deliver(
            path, "".join(topic.line(each.op, each.row, each.position, each.at) for each in events)
        )

    def check(command):
        project.run(command)
        trail.follow()
        in_force = {each for events in files.values() for each in events}
        return compare(project, dimension, [each for each in log if each in in_force])

    last_truncation = [each for each in log if each.op == "t"][-1]
    sent = [each for each in sent if each is not last_truncation]
    deliver("log/a.jsonl", sent[:200])
    deliver("log/b.jsonl", sent[200:400])
    check("load")
    deliver("log/a.jsonl", sent[:200] + sent[400:700])
    deliver("log/c.jsonl", sent[700:])
    check("load")
    deliver("log/d.jsonl", [last_truncation])
    assert check("load") == table
    del files[path := f"log/{'db'[seed % 2]}.jsonl"]
    check(f"retract {path}")
    project.run("verify")
