import json
from contextlib import chdir

import duckdb
import openpyxl
import pytest
import yaml
from click.testing import CliRunner

from lateetl_assets.cli import main

CUSTOMERS = """\
Customer ID,Name,Tier,Updated At
007,Ann,bronze,2024-01-01
007,Ann,gold,2024-03-01
012,Bo,gold,2024-01-01
"""
SALES = """\
sale_id,customer_id,sold_on,amount
1,007,2024-02-01,1.50
2,099,2024-04-01,2.00
3,012,2024-04-02,3
4,,2024-04-02,3
"""


def drafted(project):
    """The draft, once it has been seen to load every row."""
    project.run("init --from landing")
    project.run("load")
    status = json.loads(project.run("status --json"))
    assert not any(table["rejected"] for table in (status["facts"] | status["dimensions"]).values())
    assert all(fact["active"] == fact["received"] for fact in status["facts"].values())
    return yaml.safe_load(text_of(project))


def text_of(project):
    return (project.folder / "lateetl.yaml").read_text(encoding="utf-8")


def test_a_star_is_found_with_its_history_and_its_orphans(project):
    project.deliver("customers/1.csv", CUSTOMERS)
    project.deliver("sales_2024-04.csv", SALES)
    model = drafted(project)
    assert model["sources"] == {"sales": {"files": ["sales_[0-9]*.csv"]}}
    assert model["dimensions"]["customer"] == {
        "source": "customers",
        "key": ["customer_id"],
        "effective_at": "updated_at",
        "columns": {
            "customer_id": "text",
            "name": "text",
            "tier": {"type": "text", "scd": 2},
            "updated_at": "date",
        },
    }
    assert model["facts"]["sales"] == {
        "source": "sales",
        "grain": ["sale_id"],
        "event_at": "sold_on",
        "columns": {"sale_id": "integer", "sold_on": "date", "amount": "decimal(18,2)"},
        "references": {"customer": {"key": ["customer_id"], "when_missing": "infer"}},
    }
    assert "orphans: 1 of 3 rows (33.3%), for 1 missing key; the key is empty in 1" in text_of(project)


@pytest.mark.parametrize(
    ("answers", "policy"),
    [("y\ny\n", "infer"), ("y\nn\n", "queue"), ("n\ny\n", "unknown"), ("n\nn\n", "discard")],
)
def test_two_questions_choose_the_policy(project, answers, policy):
    project.deliver("customers.csv", CUSTOMERS)
    project.deliver("sales.csv", SALES)
    with chdir(project.folder):
        asked = CliRunner().invoke(main, ["init", "--from", "landing", "--ask"], input=answers)
    assert "1 of 3 rows" in asked.output
    reference = project.star.model.facts["sales"].references["customer"]
    assert (reference.when_missing, reference.on_empty_key) == (policy, "unknown")


def test_each_column_gets_a_type_that_holds_all_its_values(project):
    project.deliver(
        "things.csv",
        "Things, as exported\n\n"
        "id;zip;price;ratio;seen;made;either;flag;big;mixed;valid_from;a: #b;twice;twice\n"
        "1;2134;1.234,50;0,12345;2024-01-01 10:00;31 Jan 2024;01/02/2024;yes;"
        "12345678901234567890;1;x;'q;1;2\n"
        "2;99501;NA;1,5;2024-01-02 00:00;1 Feb 2024;03/04/2024;no;1;NA;y;[z];1;2\n"
        "3;99502;7;2;2024-01-02 00:00;1 Feb 2024;03/04/2024;no;1;two;y;z;1;2\n",
    )
    model = drafted(project)
    assert model["facts"]["things"]["columns"] == {
        "id": "integer",
        "zip": "text",
        "price": "decimal(18,2)",
        "ratio": "double",
        "seen": "timestamp",
        "made": "date",
        "either": "text",
        "flag": "boolean",
        "big": "text",
        "mixed": "text",
        "source_valid_from": {"type": "text", "from": "valid_from"},
        "a_b": {"type": "text", "from": "a: #b"},
    }
    assert model["sources"]["things"]["nulls"] == ["NA"]
    assert "may have the day or the month first" in text_of(project)


def test_undated_lines_find_their_header_in_another_sheet(project):
    book = openpyxl.Workbook()
    sheets = {
        "Orders": [("Order No", "Ordered", "Store"), (1, "2024-01-05", "S1"), (2, "2024-01-06", "S2")],
        "Order lines": [("Order No", "Line", "Qty"), (1, 1, 5), (1, 2, 1), (2, 1, 2)],
        "Stores": [("Code", "City"), ("S1", "Oslo"), ("S2", "Rome")],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    (project.folder / "landing").mkdir()
    book.save(project.folder / "landing/shop.xlsx")
    lines = drafted(project)["facts"]["order_lines"]
    assert (lines["grain"], lines["parent"]["fact"]) == (["order_no", "line"], "orders")
    by_city = "SELECT city, sum(qty) FROM fact_order_lines JOIN dim_store USING (store_key) GROUP BY city"
    assert sorted(project.rows(by_city)) == [("Oslo", 6), ("Rome", 2)]


def test_rows_with_no_identifier_are_all_kept(project):
    project.deliver("clicks/2024-01-01.csv", "page,ms\nhome,5\nhome,5\n")
    project.deliver("clicks/2024-01-02.csv", "page,ms,browser\nhome,7,lynx\n")
    project.deliver("clicks/notes.md", "Not data")
    project.deliver("readings.csv", "2024-01-01,5.25\n2024-01-02,6.5\n")
    model = drafted(project)
    assert model["facts"]["clicks"]["columns"]["browser"] == {"type": "text", "optional": True}
    assert project.rows("SELECT date_key FROM fact_clicks ORDER BY 1") == [
        (20240101,),
        (20240101,),
        (20240102,),
    ]
    assert project.rows("SELECT count(*) FROM fact_readings") == [(2,)]


def test_json_and_parquet_refer_to_each_other_and_circles_are_broken(project):
    teams = [{"id": 1, "lead": {"user_id": "u1"}}, {"id": 2, "lead": {"user_id": "u2"}}]
    project.deliver("teams.json", json.dumps({"count": 2, "teams": teams}))
    users = (
        "SELECT 'u' || i AS user_id, i::DOUBLE AS team_id, 1.234::DECIMAL(6, 3) AS rate FROM range(1, 3) t(i)"
    )
    duckdb.sql(users).write_parquet(str(project.folder / "landing/users.parquet"))
    dimensions = drafted(project)["dimensions"]
    assert dimensions["team"]["references"] == {"user": {"key": ["lead_user_id"], "when_missing": "infer"}}
    assert dimensions["user"]["columns"] == {"user_id": "text", "team_id": "integer", "rate": "decimal(6,3)"}


def test_a_plural_is_undone_as_the_headers_spell_it(project):
    project.deliver("movies.csv", "id,title\n1,Up\n2,Her\n")
    project.deliver("boxes.csv", "id,size\n1,small\n")
    project.deliver("loans.csv", "loan_id,movie_id,box_id,due,borrowed\n1,2,1,2024-02-01,2024-01-15\n")
    loans = drafted(project)["facts"]["loans"]
    assert sorted(loans["references"]) == ["box", "movie"]
    assert "event_at: borrowed  # or is it due?" in text_of(project)


def test_an_id_that_several_files_share_is_pointed_out(project):
    project.deliver("sales/1.csv", "id,day,amount\n1,2024-01-01,2.50\n")
    project.deliver("sales/2.csv", "id,day,amount\n1,2024-01-02,4.00\n")
    project.run("init --from landing")
    assert "Some occur in several files" in text_of(project)


def test_a_projects_own_files_are_no_source(project):
    project.write("sales.csv", SALES)
    for command in ("init --from .", "load", "init --from . --model second.yaml"):
        project.run(command)
    assert (project.folder / "second.yaml").read_text(encoding="utf-8") == text_of(project)


def test_a_new_folder_is_made_for_the_model(project):
    project.run("init --model shop/")
    project.run("load --model shop/")
    assert (project.folder / "shop/lateetl.yaml").is_file()


def test_a_component_gets_only_the_model(project):
    project.write("defs.yaml", "type: lateetl_assets.StarComponent\n")
    project.run("init")
    assert sorted(path.name for path in project.folder.iterdir()) == ["defs.yaml", "lateetl.yaml"]


def test_a_file_that_cannot_be_read_is_named_and_left_out(project):
    project.deliver("sales/1.csv", SALES)
    project.deliver("sales/2.csv", "")
    assert "Left out sales/2.csv: it is empty" in project.run("init --from landing")
    project.run("load")
    assert project.rows("SELECT count(*) FROM fact_sales") == [(4,)]


def test_a_folder_with_no_data_writes_nothing(project):
    project.deliver("notes.pdf", "%PDF")
    assert "notes.pdf" in project.run("init --from landing", 2)
    assert [path.name for path in project.folder.iterdir()] == ["landing"]


def test_nothing_is_overwritten(project):
    for path in ("definitions.py", "resources.py"):
        project.write(path, "# mine\n")
    assert "Kept definitions.py" in project.run("init")
    project.run("load")
    starter = text_of(project)
    project.deliver("sales.csv", SALES)
    assert "exists already" in project.run("init --from landing", 2)
    assert text_of(project) == starter
    assert (project.folder / "definitions.py").read_text() == "# mine\n"
    assert not (project.folder / "resources").exists()


def test_an_unset_variable_is_not_taken_for_no_origin(project):
    assert "--from is empty" in project.run("init --from ''", 2)
    assert not (project.folder / "lateetl.yaml").exists()
