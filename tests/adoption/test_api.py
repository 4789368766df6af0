import pickle
import re
import subprocess
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta, timezone
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, DocTestParser, DocTestRunner

import pandas as pd
import pytest

import lateetl_assets
from lateetl_assets import IncompleteLoadError, LateEtlError, Project
from tests.scenarios import ROOT

MODEL = {
    "dimensions": {"store": {"source": "stores", "key": ["id"], "columns": {"id": "text"}}},
    "facts": {
        "sales": {
            "source": "sales",
            "grain": ["sale"],
            "event_at": "day",
            "columns": {"sale": "integer", "day": "date", "code": "integer"},
            "references": {"store": {"key": ["id"], "when_missing": "queue"}},
        }
    },
}
SALES = "sale,day,code,id\n1,2024-01-01,9007199254740993,S1\n2,2024-01-01,,S1\n"


def test_the_manuals_page_runs(tmp_path):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    examples = "\n".join(re.findall(r"^```pycon\n(.*?)^```", page, re.M | re.S))
    with chdir(tmp_path):
        outcome = DocTestRunner(optionflags=ELLIPSIS | NORMALIZE_WHITESPACE).run(
            DocTestParser().get_doctest(examples, {}, "python.md", None, 0)
        )
    assert outcome.attempted and not outcome.failed


def test_a_refused_file_raises_and_the_rest_loads(project):
    project.deliver("sales/good.csv", SALES)
    project.deliver("sales/bad.csv", "sale\n3\n")
    with pytest.raises(IncompleteLoadError, match=r"sales/bad\.csv was refused") as raised:
        Project.from_dict(MODEL, project.folder).load()
    # As it would come back from a worker process.
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.result.tables["sales"].totals["queued"] == 2


def test_frames_keep_long_numbers_and_times_are_in_utc(project):
    project.deliver("sales/1.csv", SALES)
    star = Project.from_dict(MODEL, project.folder)
    assert star.queue("sales").empty
    star.load(now=datetime(2024, 1, 2, 9, tzinfo=timezone(timedelta(hours=9))))
    assert star.queue("sales")["waiting_since"].tolist() == [datetime(2024, 1, 2)]
    star.load(frames={"stores": pd.DataFrame({"id": ["S1"]})}, now=datetime.now(UTC))
    assert star.query("SELECT code FROM fact_sales ORDER BY sale")["code"].tolist() == [
        9007199254740993,
        pd.NA,
    ]
    assert star.replay().ok


def test_a_query_may_give_lists_or_no_rows(tmp_path):
    star = Project.from_dict(MODEL, tmp_path)
    star.load()
    listed = star.query("SELECT list(store_key ORDER BY store_key) AS keys FROM dim_store")
    assert listed["keys"].tolist() == [[-2, -1]]
    nothing = star.query("SELECT id FROM dim_store WHERE store_key > 0")
    assert nothing["id"].str.upper().tolist() == []


def test_the_queue_is_that_of_the_last_load_after_the_model_has_changed(project):
    project.deliver("sales/1.csv", SALES)
    Project.from_dict(MODEL, project.folder).load()
    sales = MODEL["facts"]["sales"]
    widened = sales | {"columns": sales["columns"] | {"tip": "decimal(8,2)"}}
    queue = Project.from_dict(MODEL | {"facts": {"sales": widened}}, project.folder).queue("sales")
    assert queue[["missing_key", "queued_rows"]].values.tolist() == [["S1", 2]]


def test_a_row_with_no_key_is_explained_by_its_line(project):
    project.deliver("sales/1.csv", SALES + ",2024-01-01,,S1\n")
    star = Project.from_dict(MODEL, project.folder)
    star.load()
    [story] = star.explain_file("sales", "1.csv", line=4).stories
    assert [row.state for row in story.rows] == ["rejected"]


def test_a_warehouse_is_looked_after_from_python(project):
    store = {"source": "stores", "key": ["id"], "columns": {"id": "text", "boss": "text"}}
    model = MODEL | {"dimensions": {"store": store}, "publish": "copy.duckdb"}
    star = Project.from_dict(model, project.folder)
    project.write("old.csv", "sk,id,boss,valid_from,valid_to\n70,S1,Ann,2020-01-01,\n")
    assert star.adopt("store", project.folder / "old.csv", key="sk").keys_kept == 1
    project.deliver("sales/1.csv", SALES)
    project.deliver("sales/2.csv", "sale,day,code,id\n3,2024-01-01,,S1\n")
    star.load()
    assert star.retract(project.folder / "landing/sales/1.csv").tables["sales"].totals["active"] == 1
    star.forget("store", "S1")
    joined = "SELECT sale, store_key, boss IS NULL FROM fact_sales JOIN dim_store USING (store_key)"
    assert star.query(joined).values.tolist() == [[3, 70, True]]

    smaller = Project.from_dict(model | {"facts": {}}, project.folder)
    assert [each.table for each in smaller.plan().refusals] == ["sales"]
    assert not smaller.plan(drop="sales").refusals
    smaller.migrate(drop="sales")
    assert smaller.plan().steps == []
    (copy := project.folder / "copy.duckdb").unlink()
    assert smaller.publish() == [str(copy)] and copy.exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda star: star.load(frames={"store": pd.DataFrame()}), "Did you mean stores"),
        (lambda star: star.load("sales", frames={"stores": pd.DataFrame()}), "not a source of the tables"),
        (lambda star: star.retract(), "name the path"),
        (lambda star: star.forget("store"), "is not a key of store"),
        (lambda star: star.adopt("store", "old.csv", timezone="Mars"), "not a time zone"),
        (lambda star: star.query("DROP TABLE dim_store"), "SELECT|query"),
        (lambda _: Project.from_dict({"dimensons": {}}), "dimensons: .* Did you mean dimensions"),
        (lambda _: Project.from_dict({"facts": MODEL["facts"]}), r"facts\.sales\.references\.store"),
    ],
)
def test_a_wrong_call_names_its_cause(tmp_path, call, message):
    with pytest.raises(LateEtlError, match=message):
        call(Project.from_dict(MODEL, tmp_path))


def test_every_export_exists_and_none_is_imported_early():
    assert all(getattr(lateetl_assets, name).__name__ == name for name in lateetl_assets.__all__)
    imported = "import sys, lateetl_assets; print({'dagster', 'duckdb', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", imported], text=True) == "set()\n"
