"""`format: debezium`: how values are decoded, what is refused, and what `init` drafts."""

import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest
import yaml

from tests.change_events import DATE, INTEGER, MICROSECONDS, TEXT, UNAVAILABLE, Topic, decimal, in_base64

BARE = Topic()
NOON = datetime(2024, 3, 1, 12)


def declare(project, columns, source=(), **keys):
    dimension = {"source": "log", "key": ["id"], "columns": {"id": "integer", **columns}, **keys}
    sources = {"log": {"format": "debezium", **dict(source)}}
    project.model(yaml.safe_dump({"sources": sources, "dimensions": {"thing": dimension}}))


def named(name):
    return {"type": "int64", "name": f"io.debezium.time.{name}"}


def test_values_are_decoded_by_their_schema(project):
    wide = "-1234567890123456789012345678.0123456789"
    cases = [
        (decimal(2), in_base64("-0.05", 2), "decimal(12,2)", Decimal("-0.05")),
        (decimal(3), in_base64("1.234", 3), "decimal(12,3)", Decimal("1.234")),
        (decimal(-2), in_base64("12800", -2), "integer", 12800),
        (decimal(2), in_base64("7", 2), "text", "7"),
        (decimal(10), in_base64(wide, 10), "decimal(38,10)", Decimal(wide)),
        (decimal(9), "@long", "decimal(38,9)", Decimal("12345678901234567890.123456789")),
        ({"type": "struct"}, {"scale": 1, "value": in_base64("12.8", 1)}, "double", 12.8),
        (DATE, -165, "date", date(1969, 7, 20)),
        (named("Timestamp"), -1500, "timestamp", datetime(1969, 12, 31, 22, 59, 58, 500000)),
        (MICROSECONDS, NOON, "timestamp", datetime(2024, 3, 1, 11)),
        (MICROSECONDS, 9223372036825200000, "timestamp", datetime(9999, 12, 31)),
        (named("NanoTimestamp"), 1709294400000001000, "timestamp", datetime(2024, 3, 1, 11, 0, 0, 1)),
        (named("IsoTimestamp"), "2024-03-01T12:00:00Z", "timestamp", datetime(2024, 3, 1, 11)),
        (named("ZonedTimestamp"), "2024-03-01T12:00:00Z", "timestamp", NOON),
        (named("MicroTime"), 45_296_500_000, "text", "12:34:56.5"),
        ({"type": "array"}, ["a", 1], "text", '["a",1]'),
        ({"type": "boolean"}, False, "boolean", False),
    ]
    schema, row, types, wanted = ({f"a/{n}": case[part] for n, case in enumerate(cases)} for part in range(4))
    declare(project, types, {"timezone": "Europe/Paris"})
    line = Topic(schema=schema).line("c", {"id": 1, **row}, 1)
    project.deliver("log/1.jsonl", line.replace('"@long"', "12345678901234567890.123456789"))
    project.run("load")
    names = ", ".join(f'"{name}"' for name in wanted)
    assert project.rows(f"SELECT {names} FROM dim_thing WHERE id = 1") == [(*wanted.values(),)]


def test_a_schema_may_change_within_a_file_and_a_reject_is_replayed_as_decoded(project):
    declare(project, {"price": "decimal(12,2)"})
    prices = {1: Decimal("1.5"), 3: Decimal("1.125")}
    lines = (Topic(schema={"price": decimal(n)}).line("c", {"id": n, "price": prices[n]}, n) for n in prices)
    project.deliver("log/1.jsonl", "".join(lines))
    assert "line 2: price: '1.125' has more decimals" in project.run("load")
    (project.folder / "landing/log/1.jsonl").unlink()
    declare(project, {"price": "decimal(13,3)"})
    project.run("load")
    assert dict(project.rows("SELECT id, price FROM dim_thing WHERE id > 0")) == prices


def test_decimals_are_decoded_in_files_of_two_shapes_beside_numbers_in_text(project):
    declare(project, {"price": "decimal(12,2)", "size": "integer"})
    topic, row = Topic(schema={"price": decimal(2)}), {"price": Decimal("1.5"), "size": "+7"}
    project.deliver("log/1.jsonl", topic.line("c", {"id": 1, **row}, 1))
    project.deliver("log/2.jsonl", topic.line("c", {"id": 2, **row, "added": "x"}, 2))
    project.run("load")
    assert project.rows("SELECT price, size FROM dim_thing WHERE id > 0") == [(Decimal("1.5"), 7)] * 2


def test_what_cannot_be_read_for_certain_is_refused(project):
    declare(project, {"price": "decimal(12,2)", "at": "timestamp", "on": "date"})
    good = {"id": 1, "price": "12.50", "at": NOON, "on": NOON.date()}
    files = {
        "line 1, price: 'J0I=' may be a decimal in base64": BARE.line("c", good | {"price": "J0I="}, 1),
        "`decimal.handling.mode=string`": BARE.line("c", good | {"price": "1234"}, 1),
        "line 1, at: '1709294400000' is a time": BARE.line("c", good | {"at": 1709294400000}, 1),
        "`time.precision.mode=isostring`": BARE.line("c", good | {"on": NOON}, 1),
        "on line 2, the columns at, on are missing": BARE.line("c", good, 1)
        + BARE.line("c", {"id": 2, "price": 1}, 2),
        "things (line 1) and others (line 2)": BARE.line("c", good, 1) + Topic("others").line("t", None, 2),
        "ExtractNewRecordState": '{"id": 1, "price": 5}\n',
    }
    for number, content in enumerate(files.values()):
        project.deliver(f"log/{number}.jsonl", content)
    project.deliver(
        "log/sure.jsonl", BARE.line("c", good, 1) + BARE.line("c", good | {"id": 2, "price": "1234"}, 2)
    )
    project.deliver("log/tombstones.jsonl", 'null\n{"schema": null, "payload": null}\n')
    project.deliver("log/empty.jsonl", "")
    project.run("load", exit_code=1)
    refusals = project.rows(
        "SELECT refusal FROM lateetl_receipts WHERE status = 'refused' ORDER BY datafeed_key"
    )
    assert [told in reason for told, (reason,) in zip(files, refusals, strict=True)] == [True] * len(files)
    found = project.rows('SELECT price, "at", "on" FROM dim_thing WHERE id > 0 ORDER BY id')
    assert found == [(Decimal("12.5"), NOON, NOON.date()), (1234, NOON, NOON.date())]


def test_an_event_that_cannot_be_placed_or_completed_is_rejected(project):
    declare(project, {"notes": "text", "size": "integer"})
    row = {"id": 1, "notes": "a", "size": 1}
    lines = {
        "no place in the log": BARE.line("r", row, None, snapshot="incremental"),
        "notes is unavailable": BARE.line("c", row | {"notes": UNAVAILABLE}, 2),
        "size is unavailable": BARE.line("u", row | {"size": UNAVAILABLE}, 3),
        "no row in `before`": BARE.line("u", None, 4),
        "not a change event": '{"status": "BEGIN"}\n',
        "not JSON": '{"op": "c", "aft\x1f\n',
    }
    project.deliver("log/1.jsonl", "".join(lines.values()))
    project.run("load")
    reasons = project.rows("SELECT reason FROM rejects_thing ORDER BY line")
    assert [told in reason for told, (reason,) in zip(lines, reasons, strict=True)] == [True] * len(lines)
    project.run("replay")
    assert project.rows("SELECT count(*) FROM rejects_thing") == [(len(lines),)]


def test_deletions_hold_beside_a_filter_a_flag_and_a_formula(project):
    columns = {"doc": "text", "city": {"type": "text", "derive": "doc ->> 'city'"}, "is_deleted": "boolean"}
    declare(project, columns, filter="doc IS NOT NULL", deleted="is_deleted")
    row = {"doc": '{"city": "Oslo"}', "is_deleted": False}
    lines = [BARE.line("c", {"id": key, **row}, key) for key in (1, 2, 3)]
    lines += [BARE.line("u", {"id": key, "doc": UNAVAILABLE, "is_deleted": key == 2}, 5) for key in (1, 2)]
    project.deliver("log/1.jsonl", "".join(lines) + BARE.line("d", {"id": 3}, 6))
    project.run("load")
    found = project.rows("SELECT city, is_deleted FROM dim_thing WHERE id > 0 ORDER BY id")
    assert found == [("Oslo", False), ("Oslo", True), ("Oslo", True)]


def test_events_take_over_from_files_and_a_forgotten_member_stays_blank(project):
    columns = {"name": "text"}
    declare(project, columns, {"format": "csv"})
    project.deliver("log/2024-01-01.csv", "id,name\n1,Ann\n2,Bo\n")
    project.run("load")
    (project.folder / "landing/log/2024-01-01.csv").unlink()
    declare(project, columns)
    project.deliver("log/1.jsonl", BARE.line("u", {"id": 1, "name": "Anna"}, 1))
    project.run("load")
    project.run("forget thing 2")
    project.deliver(
        "log/2.jsonl", BARE.line("u", {"id": 2, "name": "Bob"}, 2) + BARE.line("t", None, 3, NOON)
    )
    project.run("load")
    found = project.rows("SELECT name, is_deleted FROM dim_thing WHERE id > 0 ORDER BY id")
    assert found == [("Anna", True), (None, True)]
    assert "The table was truncated" in project.run("explain thing 1")


@pytest.mark.parametrize(
    ("model", "told"),
    [
        ("facts: {f: {source: log, append_only: true}}", "takes no append_only"),
        ("dimensions: {d: {source: log, key: k, version_at: k, columns: {k: date}}}", "takes no version_at"),
        ("dimensions: {d: {sources: {log: {}, b: {}}, key: k, columns: {k: text}}}", "the one source"),
        (
            "dimensions: {d: {source: d, key: k, columns: {k: text},\n"
            "  aliases: {source: log, from: a, to: b}}}",
            "aliases cannot be change events",
        ),
        ("codesets: {c: {source: log, when_missing: queue}}", "the one source"),
    ],
)
def test_a_table_that_cannot_follow_a_log_is_a_mistake(project, model, told):
    project.model(f"sources: {{log: {{format: debezium}}}}\n{model}")
    assert told in project.run("load", exit_code=2)


def test_init_drafts_a_star_that_loads(project):
    people = Topic("customers", {"id": INTEGER, "name": TEXT, "born": DATE, "password": TEXT})
    lines = Topic(
        "order_lines", {"order_id": INTEGER, "no": INTEGER, "customer_id": INTEGER, "amount": decimal(2)}
    )
    project.deliver(
        "shop.customers/1.json", people.line("r", {"id": 7, "name": "Al", "born": 1, "password": "x"}, 1)
    )
    line = {"order_id": 1, "no": 1, "customer_id": 7, "amount": Decimal("2.50")}
    events = lines.line("c", line, 2) + lines.line("c", line | {"no": 2}, 3)
    events += lines.line("d", line | {"customer_id": 0, "amount": None}, 4)
    (project.folder / "landing/lines-1.jsonl.gz").write_bytes(gzip.compress(events.encode()))
    project.deliver("shop.customers/2.json", "null\n")
    project.deliver("notes.txt", "hello")
    assert "Left out notes.txt" in project.run("init --from landing")
    project.run("load")
    joined = "SELECT no, amount, born, date_key FROM fact_order_lines JOIN dim_customer USING (customer_key)"
    assert project.rows(joined) == [(2, Decimal("2.50"), date(1970, 1, 2), 20240301)]
    assert project.star.model.sources["customers"].files == ("shop.customers",)
    assert "password" not in project.star.dimensions["customer"].declared.columns
