"""Stars and inputs unlike the retail workload. Each is a function of its number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.harness import Delivery, Model
from benchmarks.snapshots import MODEL as SNAPSHOT_MODEL
from benchmarks.snapshots import daily_snapshots
from benchmarks.workload import Retail, retail_model

_AT = "TIMESTAMP '2025-01-01' + to_seconds(i)"
_EVENT = {
    "id": "i",
    "at": _AT,
    "member_id": "'M' || hash(i) % 1000",
    "amount": "(hash(i, 1) % 10000 / 100)::DECIMAL(12, 2)",
}
_COLUMNS = {"id": "integer", "at": "timestamp", "amount": "decimal(12,2)"}
_MEMBER = {
    "source": "members",
    "key": ["member_id"],
    "effective_at": "since",
    "columns": {"member_id": "text", "since": "timestamp", "tier": {"type": "text", "scd": 2}},
}
_REFERENCE = {"key": ["member_id"], "when_missing": "infer"}


@dataclass(frozen=True)
class Shape:
    model: Model
    # Loaded in turn, by their labels.
    deliveries: dict[str, Delivery]
    # A table, and the number of rows that it must end with.
    outcome: tuple[str, int]
    # What to ask `lateetl explain`.
    subject: tuple[str, ...] = ("event", "1")


def _rows(count: int, **columns: str) -> str:
    selected = ", ".join(f'{value} AS "{name}"' for name, value in columns.items())
    return f"SELECT {selected} FROM range({count}) t(i)"


def _members(count: int = 1000, name: str = "first", **columns: str) -> Delivery:
    usual = {"member_id": "'M' || i", "since": "TIMESTAMP '2024-01-01'", "tier": "'Tier ' || i % 4"}
    return {f"members/{name}.parquet": _rows(count, **usual | columns)}


def _events(count: int, path: str = "all.parquet", **columns: str) -> Delivery:
    return {f"events/{path}": _rows(count, **_EVENT | columns)}


def _star(facts: int, deliveries: dict[str, Delivery], **changes: object) -> Shape:
    """One dimension and one fact, with some of the fact's keys changed."""
    usual = {"source": "events", "grain": ["id"], "event_at": "at", "columns": _COLUMNS}
    fact = usual | {"references": {"member": _REFERENCE}} | changes
    model = {"dimensions": {"member": _MEMBER}, "facts": {"event": fact}}
    return Shape(model, deliveries, ("fact_event", facts))


def _loaded_once(facts: int, events: Delivery, **changes: object) -> Shape:
    return _star(facts, {"load": {**_members(), **events}}, **changes)


def plain(rows: int) -> Shape:
    return _loaded_once(rows, _events(rows))


def observations(rows: int) -> Shape:
    readings = {f"reading_{n}": f"hash(i, {n}) % 1000 / 10" for n in range(5)}
    values = {
        "when_missing": "queue",
        "mappings": [{"column": name, "measurement": name} for name in readings],
    }
    columns = {"id": "integer", "at": "timestamp"}
    return _loaded_once(rows // 5 * 5, _events(rows // 5, **readings), columns=columns, values=values)


def groups(rows: int) -> Shape:
    """Three ranked members a fact, so that nearly every fact has a group of its own."""
    members = {f"member_{rank}": f"'M' || hash(i, {rank}) % 1000" for rank in (1, 2, 3)}
    group = [{"key": [column], "rank": rank} for rank, column in enumerate(members, 1)]
    references = {"member": {"group": group, "when_missing": "infer"}}
    return _loaded_once(rows, _events(rows, **members), references=references)


def groups_across_rows(rows: int) -> Shape:
    """Each fact comes in three rows, which name a member each."""
    facts = rows // 3
    of_fact = {"id": "i // 3", "at": "TIMESTAMP '2025-01-01' + to_seconds(i // 3)", "amount": "1"}
    member = {"group": [{"key": ["member_id"]}], "across_rows": True, "when_missing": "infer"}
    return _loaded_once(facts, _events(facts * 3, **of_fact), references={"member": member})


def lines(rows: int) -> Shape:
    files = {
        "orders/all.parquet": _rows(rows // 4 + 1, order_id="i", at=_AT, member_id=_EVENT["member_id"]),
        "events/all.parquet": _rows(rows, id="i", order_id="i // 4", amount=_EVENT["amount"]),
    }
    parent = {
        "source": "orders",
        "key": ["order_id"],
        "inherit": ["at", "member_id"],
        "when_missing": "queue",
    }
    return _loaded_once(rows, files, parent=parent, columns=_COLUMNS | {"order_id": "integer"})


def milestones(rows: int) -> Shape:
    """Each fact is put together from three rows: an order, its shipment and its payment."""
    facts = rows // 3
    files = {
        **_events(facts),
        "shipments/all.parquet": _rows(facts, id="i", shipped_at=f"{_AT} + to_days((1 + i % 5)::INTEGER)"),
        "payments/all.parquet": _rows(facts, id="i", paid_at=f"{_AT} + to_days(30)", paid=_EVENT["amount"]),
    }
    columns = {"shipped_at": "timestamp", "paid_at": "timestamp", "paid": "decimal(12,2)"}
    lag = {"days_to_ship": {"type": "integer", "derive": "date_diff('day', \"at\", shipped_at)"}}
    shape = _loaded_once(
        facts,
        files,
        source=None,
        sources={name: {} for name in ("events", "shipments", "payments")},
        partial=True,
        dates={"shipped": "shipped_at", "paid": "paid_at"},
        columns=_COLUMNS | columns | lag,
    )
    return replace(shape, outcome=("fact_event WHERE days_to_ship = 1 + id % 5 AND paid = amount", facts))


def log(rows: int) -> Shape:
    return _loaded_once(rows, _events(rows), grain=[], append_only=True)


def _retail(workload: Retail) -> Shape:
    deliveries = {"first load": workload.initial, "daily": workload.daily, "late": workload.late}
    outcome = ("fact_sales", workload.size + workload.size // 100)
    return Shape(retail_model(), deliveries, outcome, ("sales", "1", "1"))


def another_seed(rows: int) -> Shape:
    return _retail(Retail(rows, seed=7))


def csv(rows: int) -> Shape:
    return _retail(Retail(rows, seed=8, format="csv"))


def small_files(rows: int) -> Shape:
    """A hundred rows a file."""
    deliveries = {
        "load": {**_members(), **_events(rows, "*.csv", part="i // 100")},
        "one more": _events(100, "more.csv", id=f"i + {rows}"),
    }
    return _star(rows + 100, deliveries)


def text_grain(rows: int) -> Shape:
    """A grain of a 32-character text, a text and a number. Then 1% of the facts are corrected."""
    grain = {"code": "md5((i // 4)::VARCHAR)", "site": "'Site ' || i % 2", "id": "i % 4"}
    deliveries = {
        "load": {**_members(), **_events(rows, **grain)},
        "corrections": _events(rows // 100, "fixes.parquet", **grain, amount="-1"),
    }
    return _star(rows, deliveries, grain=[*grain], columns=_COLUMNS | {"code": "text", "site": "text"})


def many_versions(rows: int) -> Shape:
    """One member has a version for every tenth fact, and a tenth of the facts. Then it gets one more."""
    versions = _members(rows // 10, "busy", member_id="'M1'", since=f"{_AT} + to_seconds(9 * i)")
    events = _events(rows, member_id=f"if(i % 10 = 0, 'M1', {_EVENT['member_id']})")
    back_dated = _members(1, "late", member_id="'M1'", since="TIMESTAMP '2025-01-01 00:00:15'", tier="'New'")
    return _star(rows, {"load": {**_members(), **versions, **events}, "back-dated": back_dated})


def skew(rows: int) -> Shape:
    """One member has half the facts, and a back-dated change moves them all."""
    events = _events(rows, member_id=f"if(i % 2 = 0, 'M1', {_EVENT['member_id']})")
    back_dated = _members(1, "late", member_id="'M1'", since="TIMESTAMP '2024-06-01'", tier="'New'")
    return _star(rows, {"load": {**_members(), **events}, "back-dated": back_dated})


def many_columns(rows: int) -> Shape:
    """A column for every 5,000 rows asked for, on 20,000 facts."""
    measures = {f"measure_{n}": f"(hash(i, {n}) % 1000)::BIGINT" for n in range(rows // 5000)}
    return _loaded_once(
        20_000, _events(20_000, **measures), columns=_COLUMNS | dict.fromkeys(measures, "integer")
    )


def many_dimensions(rows: int) -> Shape:
    """Three dimensions for every 100,000 rows asked for, on 100,000 facts."""
    keys = {f"d{n}": f"'M' || hash(i, {n}) % 1000" for n in range(max(3 * rows // 100_000, 1))}
    references = {name: _REFERENCE | {"key": [name]} for name in keys}
    shape = _loaded_once(100_000, _events(100_000, **keys), references=references)
    return replace(shape, model=shape.model | {"dimensions": dict.fromkeys(keys, _MEMBER)})


def all_queued(rows: int) -> Shape:
    references = {"member": _REFERENCE | {"when_missing": "queue"}}
    return _star(rows, {"queue": _events(rows), "release": _members()}, references=references)


def snapshots(rows: int) -> Shape:
    """Ten snapshots, of which the fifth comes last."""
    members = rows // 10
    early = {**daily_snapshots(members, range(4)), **daily_snapshots(members, range(5, 10))}
    deliveries = {"nine": early, "the fifth": daily_snapshots(members, range(4, 5))}
    outcome = ("dim_account WHERE is_current AND account_key > 0", members)
    return Shape(SNAPSHOT_MODEL, deliveries, outcome, ("account", "1"))


def unchanged_snapshot(rows: int) -> Shape:
    [everyone] = daily_snapshots(rows, range(1)).values()
    deliveries = {f"day {day}": {f"accounts/2025-01-0{day}.parquet": everyone} for day in (1, 2)}
    return Shape(SNAPSHOT_MODEL, deliveries, ("dim_account WHERE account_key > 0", rows), ("account", "1"))


def growing_log(rows: int) -> Shape:
    grown = rows + rows // 100
    deliveries = {"load": {**_members(), **_events(rows, "log.csv")}, "1% more": _events(grown, "log.csv")}
    return _star(grown, deliveries, grain=[], append_only=True)


def overwritten_export(rows: int) -> Shape:
    mended = _events(rows, amount=f"if(i % 100 = 0, -1, {_EVENT['amount']})")
    return _star(rows, {"load": {**_members(), **_events(rows)}, "1% changed": mended})


def change_events(rows: int) -> Shape:
    """Debezium creates the facts, and then updates 1% of them."""

    def events(name: str, count: int, op: str, lsn: int) -> Delivery:
        cells = _EVENT | {"at": f"epoch_us({_AT})", "amount": f"{_EVENT['amount']}::VARCHAR"}
        after = "{" + ", ".join(f"'{name}': {value}" for name, value in cells.items()) + "}"
        source = f"{{'table': 'events', 'ts_ms': epoch_ms({_AT}), 'lsn': {lsn} + i}}"
        return {f"events/{name}.jsonl": _rows(count, before="NULL", after=after, source=source, op=f"'{op}'")}

    deliveries = {
        "load": {**_members(), **events("1", rows, "c", 0)},
        "1% updated": events("2", rows // 100, "u", rows),
    }
    shape = _star(rows, deliveries)
    return replace(shape, model=shape.model | {"sources": {"events": {"format": "debezium"}}})


def reconciled_table(rows: int) -> Shape:
    """A second fact reads the first by a cursor, and 1% of its rows change behind the mark."""
    shape = overwritten_export(rows)
    copy = {"source": "table", "grain": ["id"], "event_at": "at", "columns": _COLUMNS}
    facts = shape.model["facts"] | {"copy": copy}
    sources = {"table": {"table": "fact_event", "cursor": "at"}}
    outcome = ("fact_copy WHERE amount = -1", len(range(0, rows, 100)))
    return replace(shape, model=shape.model | {"facts": facts, "sources": sources}, outcome=outcome)


def expectations(rows: int) -> Shape:
    between = {"type": "expect_column_values_to_be_between", "kwargs": {"column": "amount", "max_value": 99}}
    return _loaded_once(rows, _events(rows), expectations=[between])


WIDE: dict[str, Callable[[int], Shape]] = {
    shape.__name__: shape
    for shape in (
        another_seed,
        csv,
        small_files,
        text_grain,
        many_versions,
        skew,
        many_columns,
        many_dimensions,
        all_queued,
        snapshots,
        unchanged_snapshot,
        growing_log,
        overwritten_export,
        change_events,
        reconciled_table,
        groups,
        groups_across_rows,
        expectations,
    )
}
