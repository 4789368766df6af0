"""Histories in shorthand: A@5 is value A effective on day 5, and `;` separates loads."""

from datetime import date, timedelta

import pytest

from lateetl_assets.dimensions.history import LONG_HISTORY

MODEL = """
    dimensions:
      member:
        source: members
        key: [id]
        effective_at: at
        deleted: gone
        columns: {id: text, at: date, gone: boolean, value: {type: text, scd: 2}}
    facts:
      events:
        source: events
        grain: [day]
        event_at: at
        columns: {day: integer, at: date}
        references:
          member: {key: [id], when_missing: infer}
"""
SPELLINGS = {"null": ",", "deleted": ",true"}


def deliver(project, loads, first=0):
    for number, records in enumerate(loads.split(";"), first):
        pairs = (record.strip().split("@") for record in records.split(","))
        lines = "".join(
            f"M,2024-01-{int(day):02},{SPELLINGS.get(value, value + ',')}\n" for value, day in pairs
        )
        project.deliver(f"members/{number}.csv", "id,at,value,gone\n" + lines)
        project.run("load")


def happen(project, *days):
    project.deliver("events/1.csv", "day,at,id\n" + "".join(f"{day},2024-01-{day:02},M\n" for day in days))
    project.run("load")


def history(project):
    """Each version as its value and the day on which it ends."""
    versions = project.rows(
        "SELECT value, is_deleted, is_current, day(valid_to) FROM dim_member "
        "WHERE member_key > 0 ORDER BY valid_from"
    )
    return " ".join(
        f"{'deleted:' * is_deleted}{value or 'null'}{'' if is_current else f'<{end}'}"
        for value, is_deleted, is_current, end in versions
    )


@pytest.mark.parametrize(
    ("loads", "expected"),
    [
        ("B@2, A@1", "A<2 B"),
        ("A@1; B@2; A@3", "A<2 B<3 A"),
        ("A@1; B@2; C@3", "A<2 B<3 C"),
        ("B@5; A@2", "A<5 B"),
        ("A@1; null@2; null@3; A@4", "A<2 null<4 A"),
        ("A@5, A@15; B@12", "A<12 B<15 A"),
        ("A@1; B@2; A@2", "A"),
        ("A@1; deleted@2; deleted@3; A@4", "A<2 deleted:A<4 A"),
        ("deleted@2", ""),
        ("deleted@2; A@1", "A<2 deleted:A"),
    ],
)
def test_versions_follow_from_the_records(project, loads, expected):
    project.model(MODEL)
    deliver(project, loads)
    assert history(project) == expected
    keys = project.rows("SELECT member_key FROM dim_member WHERE member_key > 0")
    assert len(set(keys)) == len(expected.split())


def test_only_facts_whose_version_moved_are_written(project):
    project.model(MODEL)
    deliver(project, "A@1")
    happen(project, 2, 4)
    deliver(project, "B@3", first=1)
    assert project.rows(
        "SELECT day, value, audit_key = f.created_audit_key FROM fact_events AS f "
        "JOIN dim_member USING (member_key) ORDER BY day"
    ) == [(2, "A", True), (4, "B", False)]


def test_an_inferred_key_survives_the_real_history(project):
    project.model(MODEL)
    happen(project, 1)
    [inferred] = project.rows("SELECT member_key FROM dim_member WHERE is_inferred")
    deliver(project, "B@5, C@7; A@2; Z@2")
    assert history(project) == "Z<5 B<7 C"
    assert project.rows("SELECT member_key FROM fact_events") == [inferred]


def test_the_key_of_a_swept_version_is_not_reused(project):
    project.model(MODEL)
    deliver(project, "A@1, B@2; A@2; C@3")
    assert project.rows("SELECT member_key FROM dim_member WHERE member_key > 0 ORDER BY 1") == [(1,), (3,)]


def test_a_redundant_version_stays_until_its_facts_have_moved(project):
    project.model(MODEL)
    deliver(project, "A@1, B@2")
    happen(project, 4)
    project.deliver("members/9.csv", "id,at,value,gone\nM,2024-01-02,A,\n")
    joined = "SELECT value, valid_from = valid_to FROM fact_events JOIN dim_member USING (member_key)"
    project.run("load member")
    assert project.rows(joined) == [("B", True)]
    project.run("load")
    assert project.rows(joined) == [("A", False)]
    assert history(project) == "A"


def test_a_member_absent_from_three_snapshots_is_deleted_once(project):
    project.model("""
        dimensions:
          member:
            source: members
            key: [id]
            snapshot: true
            columns: {id: text, value: {type: text, scd: 2}}
    """)
    for day, members in enumerate(["MN", "N", "N", "N"], 1):
        project.deliver(f"members/2024-01-0{day}.csv", "id,value\n" + "".join(f"{id},A\n" for id in members))
        project.run("load")
    assert project.rows("SELECT id, day(valid_from) FROM dim_member WHERE is_deleted") == [("M", 2)]
    assert project.rows("SELECT count(*) FROM lateetl_records_member") == [(3,)]


def test_facts_find_their_version_in_a_long_history(project):
    project.model(MODEL)
    days = [date(2023, 6, 1) + timedelta(number) for number in range(LONG_HISTORY + 50)]
    project.deliver("members/1.csv", "id,at,value,gone\n" + "".join(f"M,{day},{day},\n" for day in days))
    happen(project, 2, 4)
    deliver(project, "2024-01-03@4", first=2)
    joined = "SELECT day, value FROM fact_events JOIN dim_member USING (member_key) ORDER BY day"
    assert project.rows(joined) == [(2, "2024-01-02"), (4, "2024-01-03")]
    project.run("verify")
