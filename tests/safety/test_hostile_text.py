"""Names and values stay data, from the file to the published copy."""

import csv
import io
import json
import shlex

import duckdb
import pytest

from tests.project import Project
from tests.safety.shop import contents

KEY, NOTE, AMOUNT, LATER = 'i"d; DROP TABLE x --', "select", "$amount 100%", "<b>it's</b> {0} *?"
VALUES = ["O'Brien\"; --", "%_*?[a](", "$key \\1 \\", "\x1b[2J<script>", "=1+1"]
PATH = "from/it's [a] *?$x {0}.csv"


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def model(*more):
    columns = {KEY: "text", NOTE: {"type": "text", "scd": 6}} | {
        name: {"type": "text", "scd": 5} for name in more
    }
    fact = {
        "source": "from",
        "grain": ["order"],
        "event_at": "when",
        "columns": {"order": "integer", "when": "date", AMOUNT: "integer"} | dict.fromkeys(more, "text"),
        "references": {"table": {"key": [KEY], "when_missing": "infer", "carry": {NOTE: NOTE}}},
    }
    dimensions = {"table": {"source": "where", "key": [KEY], "columns": columns}}
    places = {"warehouse": 'it\'s a "ware" house.duckdb', "publish": "co'py *.duckdb"}
    return json.dumps(places | {"dimensions": dimensions, "facts": {"group": fact}})


def test_through_a_load_a_change_of_model_forget_and_retract(tmp_path):
    project = Project(tmp_path / "o'folder [1] *")
    project.model(model())
    project.deliver("where/1.csv", as_csv([KEY, NOTE, LATER], *([each] * 3 for each in VALUES[:-1])))
    facts = [[number, "2024-01-01", 1, *[each] * 3] for number, each in enumerate(VALUES)]
    bad = [[9, "2024-01-01", *[each] * 4] for each in VALUES[3:0:-1]]
    project.deliver(PATH, as_csv(["order", "when", AMOUNT, KEY, NOTE, LATER], *facts, *bad))
    printed = project.run("load")
    project.model(model(LATER))
    printed += project.run("plan") + project.run("load") + project.run("status")

    with duckdb.connect(project.folder / "co'py *.duckdb", read_only=True) as copy:
        joined = (
            f'SELECT "select", "{LATER}" FROM fact_group JOIN dim_table USING (table_key) ORDER BY "order"'
        )
        assert copy.execute(joined).fetchall() == [(each, each) for each in VALUES]
    printed += project.run(f"forget table {shlex.quote(VALUES[1])}")
    assert project.rows('SELECT count(*) FROM dim_table WHERE "select" IS NULL') == [(1,)]
    assert project.rows("SELECT count(*) FROM rejects_group WHERE reason LIKE '%forgotten%'") == [(1,)]
    printed += project.run(f"retract {shlex.quote(PATH)}")
    assert contents(project)["totals of table"]["members"] == len(VALUES) - 1
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    "table",
    [
        "dimensions: {d: {source: s, key: [id], columns: {id: text, Valid_From: date}}}",
        "facts: {f: {source: s, grain: [id], columns: {id: text, date_key: integer}}}",
    ],
)
def test_a_column_named_like_one_of_ours_is_told_to_use_from(table, project):
    project.model(table)
    assert "use from" in project.run("load", 2)


def test_the_model_file_cannot_run_code(project):
    project.model(f"landing: !!python/object/apply:os.mkdir [{project.folder / 'ran'}]")
    project.run("load", 2)
    assert not (project.folder / "ran").exists()


def test_the_stored_model_leaves_out_where_things_are(project):
    project.model("landing: hunter2\ndimensions: {d: {source: s, key: [id], columns: {id: text}}}")
    project.write("hunter2/s/1.csv", "id\na\n")
    project.run("load")
    for table in ("lateetl_state", "dim_audit", "dim_datafeed"):
        assert "hunter2" not in str(project.rows(f"SELECT * FROM {table}"))
