"""A large delivery is written in two passes. The proof draws its policies."""

import pytest

from lateetl_assets.facts import complete_rows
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
    monkeypatch.setattr(complete_rows, "MANY_ROWS", many_rows)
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
