"""Many snapshots load some dates at a time, so that memory does not grow with their number."""

from lateetl_assets.operations.loader import load

MODEL = """
dimensions:
  account: {source: a, key: [id], snapshot: true, columns: {id: integer, plan: {type: text, scd: 2}}}
"""


def test_parts_stay_together_and_a_refusal_stands_when_each_date_commits_alone(project, monkeypatch):
    monkeypatch.setattr("lateetl_assets.loading.discovery.SNAPSHOT_BYTES", 1)
    project.model(MODEL)
    project.deliver("a/z/2024-01-01.csv", "id,plan\n1,free\n2,free\n3,free\n")
    project.deliver("a/2024-01-02/1.csv", "id,plan\n1,paid\n")
    project.deliver("a/2024-01-02/2.csv", "id,plan\n2,free\n3,free\n")
    project.deliver("a/2024-01-03.csv", "id,plan\n")
    project.deliver("a/2024-01-04.csv", "id,plan\n1,paid\n2,paid\n3,free\n")

    result = load(project.star).tables["account"]

    assert (result.status, len(result.paths), result.counts["rows_received"]) == ("loaded", 4, 9)
    assert [each.path for each in result.refusals] == ["a/2024-01-03.csv"]
    assert project.rows("SELECT count(*) FROM dim_audit WHERE rows_received = 3") == [(3,)]
    paid = "SELECT id, day(valid_from), is_current FROM dim_account WHERE plan = 'paid' ORDER BY id"
    assert project.rows(paid) == [(1, 2, True), (2, 4, True)]
    assert project.rows("SELECT count(*) FROM dim_account WHERE id > 0") == [(5,)]
