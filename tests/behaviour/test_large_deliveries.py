"""A large delivery is taken in several passes. The proof draws its policies."""

import pytest

from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from tests.test_scenarios import assert_sound

# `block` and `lines` are also working names of the second pass.
MODEL = """
    dimensions:
      store: {source: stores, key: [store_id], columns: {store_id: text}}
    facts:
      sales:
        source: sales
        grain: [block]
        event_at: day
        columns: {block: integer, lines: integer, day: date}
        references:
          store: {key: [store_id], when_missing: queue}
"""
# Around the ends of the runs of 32 lines by which written rows are found.
WAITING = [0, 30, 31, 32, 63, 99, 100, 164]


@pytest.mark.parametrize("many_rows", [1, 100], ids=["many left over", "few left over"])
def test_each_row_is_written_once(project, monkeypatch, many_rows):
    monkeypatch.setattr(DuckDBEngine, "many_rows", many_rows)
    project.model(MODEL)
    project.deliver("stores/1.csv", "store_id\nS1\n")
    for first in (0, 100):
        rows = (f"{n},{n},2024-03-04,{'S2' if n in WAITING else 'S1'}\n" for n in range(first, first + 100))
        project.deliver(f"sales/{first}.csv", "block,lines,day,store_id\n" + "".join(rows))
    project.run("load")

    def blocks(table):
        return [block for (block,) in project.rows(f"SELECT block FROM {table} ORDER BY block")]

    assert blocks("queue_sales") == WAITING
    assert blocks("fact_sales") == [n for n in range(200) if n not in WAITING]
    assert_sound(project)


def test_lists_that_are_taken_in_different_passes_share_their_group(project, monkeypatch):
    monkeypatch.setattr(DuckDBEngine, "many_rows", 1)
    project.model("""
        dimensions:
          tag: {source: tags, key: [tag_id], columns: {tag_id: text}}
        facts:
          posts:
            source: posts
            grain: [id]
            event_at: day
            columns: {id: integer, day: date}
            references:
              tag: {group: [{key: [first]}, {key: [second]}], when_missing: unknown}
    """)
    project.deliver("tags/1.csv", "tag_id\nA\nB\n")
    rows = (f"{n},2024-03-04,{'AB'[n % 2]},missing {n}\n" for n in range(40))
    project.deliver("posts/1.csv", "id,day,first,second\n" + "".join(rows))
    project.run("load")

    assert project.rows("""
        SELECT id % 2, tag_id, count(*), count(DISTINCT tag_group_key), min(weight) = 0.5
        FROM fact_posts JOIN bridge_tag USING (tag_group_key) JOIN dim_tag USING (tag_key)
        WHERE tag_key > 0 GROUP BY ALL ORDER BY ALL
    """) == [(0, "A", 20, 1, True), (1, "B", 20, 1, True)]
    assert_sound(project)
