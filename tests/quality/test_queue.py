import csv
import io
from datetime import datetime
from decimal import Decimal

from lateetl_assets.inspection.queue import queue_report
from lateetl_assets.warehouse.opening import open_warehouse
from tests.quality.measure import measure

DIMENSIONS = """
dimensions:
  product: {source: products, key: product_id, columns: {product_id: text}}
  store:
    source: stores
    key: [region, number]
    columns: {region: text, number: integer}
"""
MODEL = f"""{DIMENSIONS}
facts:
  sales:
    source: sales
    grain: id
    event_at: sold
    columns: {{id: integer, sold: date, amount: "decimal(9,2)"}}
    references:
      product: {{key: product_id, when_missing: queue}}
      store: {{key: [region, number], when_missing: queue}}
"""
HEADER = "id,sold,amount,product_id,region,number\n"


def test_a_row_counts_under_each_key_that_it_lacks(project):
    project.model(MODEL)
    project.deliver("stores/a.csv", "region,number\nN,1")
    project.deliver("sales/a.csv", HEADER + "1,2024-03-01,1.50,P1,N,1")
    project.run("load --now 2024-03-01")
    project.deliver("sales/b.csv", HEADER + "2,2024-03-01,2.00,P1,S,2")
    project.run("load --now 2024-03-02")
    assert project.rows("SELECT * FROM waiting_sales ORDER BY reference") == [
        ("product", "P1", 2, Decimal("3.50"), datetime(2024, 3, 1)),
        ("store", "S, 2", 1, Decimal("2.00"), datetime(2024, 3, 2)),
    ]
    project.deliver("products/a.csv", "product_id\nP1")
    project.deliver("stores/b.csv", "region,number\nS,2")
    project.run("load")
    assert project.run("queue") == "Nothing is queued.\n"


def test_the_queue_is_read_by_the_model_that_was_loaded(project):
    project.model(MODEL)
    project.deliver("sales/a.csv", HEADER + "1,2024-03-01,1.50,P1,N,1")
    project.run("load")
    project.model(MODEL.replace("id: integer,", "id: integer, tax: double,"))
    star = project.star
    with open_warehouse(star, read_only=True) as warehouse:
        entries = queue_report(warehouse, star.facts["sales"])
    assert [(each["missing_key"], each["total_amount"]) for each in entries] == [
        ("P1", Decimal("1.50")),
        ("N, 1", Decimal("1.50")),
    ]


def test_formulas_stay_text_and_numbers_stay_numbers(project):
    project.model(MODEL)
    project.deliver("stores/a.csv", "region,number\nN,1")
    keys = ["=1+1", "@A1", "+1", "-1", "Zoë"]
    project.deliver(
        "sales/a.csv", HEADER + "".join(f"{n},2024-03-01,-5,{k},N,1\n" for n, k in enumerate(keys))
    )
    project.run("load")
    rows = list(csv.DictReader(io.StringIO(project.run("queue --csv").removeprefix("\ufeff"))))
    assert {row["missing_key"] for row in rows} == {"'=1+1", "'@A1", "'+1", "'-1", "Zoë"}
    assert {row["total_amount"] for row in rows} == {"-5.00"}


def test_groups_headers_and_dimensions_wait_too(project):
    project.model("""
        dimensions:
          team: {source: teams, key: team_id, columns: {team_id: text}}
          person:
            source: people
            key: name
            columns: {name: text, team_id: text}
            references: {team: {key: team_id, when_missing: queue}}
        facts:
          lines:
            source: lines
            grain: [order_id, line]
            event_at: at
            parent: {source: orders, key: order_id, when_missing: queue}
            columns: {order_id: integer, line: integer, at: date, hours: integer}
            references:
              crew: {dimension: person, group: [{key: names, split: ";"}], when_missing: queue}
              helpers: {dimension: person, group: [{key: helpers, split: ";"}], when_missing: infer}
              guests: {dimension: person, group: [{key: guests, split: ";"}], when_missing: unknown}
    """)
    project.deliver("teams/a.csv", "team_id\nT1")
    project.deliver("people/a.csv", "name,team_id\nAda,T1\nBo,T2")
    project.deliver("orders/a.csv", "order_id\n1")
    rows = [
        "1,1,2024-03-01,3,Ada;Bo;Cy,Ada,Ada",
        "2,1,2024-03-01,4,Bo,Ada,Ada",
        "1,2,2024-03-01,5,Ada,Di,Ada;Ed",
    ]
    project.deliver("lines/a.csv", "\n".join(["order_id,line,at,hours,names,helpers,guests", *rows]))
    project.run("load")
    assert project.rows("SELECT reference, missing_key, total_hours FROM waiting_lines ORDER BY 1, 2") == [
        ("crew", "Bo", 7),
        ("crew", "Cy", 3),
        ("parent", "2", 4),
    ]
    assert project.rows("SELECT reference, missing_key, queued_rows FROM waiting_person") == [
        ("team", "T2", 1)
    ]
    assert measure(project, "lines", "inferred_helpers").worst == [{"natural_key": "Di", "row_count": 1}]
    assert measure(project, "lines", "unknown_guests").figures["rows"] == 1
    project.run("report")
