"""A draft is made from one day's files, and must be right about the next day's."""

import pytest
import yaml


def draft(project, options=""):
    printed = project.run(f"init --from landing {options}")
    project.run("load")
    return yaml.safe_load((project.folder / "lateetl.yaml").read_text(encoding="utf-8")), printed


def choose_when_gone(project, choice):
    drafted = (project.folder / "lateetl.yaml").read_text(encoding="utf-8")
    project.model(drafted.replace("when_gone: null", f"when_gone: {choice}"))


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def shop(day):
    """On day 2, order 1 and its lines are gone, order 21 is new, and a line and a product have changed."""
    orders = range(day, day + 20)
    lines = [
        (order, product, 10 + (day == 2 and order == 7)) for order in orders for product in (1, order % 4 + 2)
    ]
    return {
        "orders": table(
            "order_id,order_date,ship_via", [(n, f"2023-{n % 12 + 1:02}-05", n % 2 + 1) for n in orders]
        ),
        "order_details": table("order_id,product_id,quantity", lines),
        "products": table("product_id,name", [(n, f"name {n * day if n == 5 else n}") for n in range(1, 6)]),
        "shippers": "id,company_name\n1,Swift\n2,Sure",
        "notes": table("noted,remark", [("2023-01-01", f"remark {n}") for n in orders]),
    }


@pytest.mark.parametrize(
    "path", ["{name}.csv", "2024-03-0{day}/{name}.csv", "export/{name}_2024030{day}.csv"]
)
def test_a_whole_export_is_followed_through_inserts_updates_and_deletes(project, path):
    for day in (1, 2):
        for name, content in shop(day).items():
            project.deliver(path.format(name=name, day=day), content)
        if day == 1:
            draft(project)
    choose_when_gone(project, "remove")
    project.run("load")
    assert project.star.model.facts["order_details"].grain == ("order_id", "product_id")
    totals = "SELECT min(order_id), max(order_id), count(*), sum(quantity) FROM fact_order_details"
    assert project.rows(totals) == [(2, 21, 40, 402)]
    by_shipper = (
        "SELECT company_name, count(*) FROM fact_orders JOIN dim_shipper ON shipper_key = ship_via_key"
    )
    assert sorted(project.rows(f"{by_shipper} GROUP BY 1")) == [("Sure", 10), ("Swift", 10)]
    assert project.rows("SELECT name FROM dim_product WHERE product_id = 5 AND is_current") == [("name 10",)]
    assert sorted(project.rows("SELECT remark FROM fact_notes")) == sorted(
        (f"remark {n}",) for n in range(2, 22)
    )


def test_dated_editions_of_a_list_are_snapshots_through_a_rename(project):
    def edition(month, header):
        rows = [*((f"S{n}", "Energy") for n in range(month, 21)), ("X", f"Sector {month}")]
        project.deliver(f"members/2024-0{month}-01.csv", table(header, rows))

    edition(1, "Symbol,Sector")
    edition(2, "Ticker,Sector")
    draft(project)
    edition(3, "Ticker,Sector")
    project.run("load")
    assert project.rows(
        "SELECT count(*) FROM dim_member WHERE member_key > 0 AND is_current AND NOT is_deleted"
    ) == [(19,)]
    assert project.rows("SELECT count(*) FROM dim_member WHERE ticker = 'X'") == [(3,)]


def test_daily_figures_are_dated_by_month_first_names_while_the_header_drifts(project):
    project.deliver("daily/03-01-2020.csv", "Region,Cases,Latitude\nA,1,0.125\nB,2,1.125")
    project.deliver("daily/03-02-2020.csv", "Region,Cases,Lat,Deaths\nA,3,0.125,0\nB,4,1.125,1")
    model, _ = draft(project)
    assert model["sources"] == {"daily": {"date_format": "%m-%d-%Y"}}
    project.deliver("daily/04-01-2020.csv", "Region,Cases,Lat,Deaths\nA,3,0.125,0\nB,5,1.125,1")
    project.run("load")
    by_day = "SELECT date_key, sum(cases), count(lat) FROM fact_daily GROUP BY 1 ORDER BY 1"
    assert project.rows(by_day) == [(20200301, 3, 2), (20200302, 7, 2), (20200401, 8, 2)]


def test_a_rolling_window_is_no_snapshot(project):
    for today in (10, 11, 12):
        rows = [(day, f"2024-03-{day:02}", "2.50") for day in range(today - 7, today)]
        project.deliver(f"sales/2024-03-{today}.csv", table("sale_id,sold,amount", rows))
    draft(project)
    assert project.rows("SELECT min(sale_id), count(*) FROM fact_sales") == [(3, 9)]


def test_an_undated_file_loses_no_row_until_its_owner_says_what_that_means(project):
    def window(first):
        rows = [(day, f"2024-03-0{day}", "2.50") for day in range(first, first + 3)]
        project.deliver("sales.csv", table("sale_id,sold,amount", rows))

    sales = "SELECT list(sale_id ORDER BY sale_id) FROM fact_sales"
    window(1)
    draft(project)
    window(2)
    assert "Under sources.sales, set `when_gone: keep`" in project.run("load", 1)
    assert project.rows(sales) == [([1, 2, 3],)]
    choose_when_gone(project, "keep")
    project.run("load")
    assert project.rows(sales) == [([1, 2, 3, 4],)]


def test_a_number_that_starts_again_each_day_is_no_key(project):
    for day in (1, 2, 3):
        rows = [(n, f"2024-03-0{day}", "2.50") for n in range(5)]
        project.deliver(f"sales/2024-03-0{day}.csv", table("ticket,sold,amount", rows))
        if day == 2:
            draft(project)
    project.run("load")
    assert project.rows("SELECT count(*) FROM fact_sales") == [(15,)]


@pytest.mark.parametrize(("stores", "grain"), [(1, None), (8, ["store", "sku", "day"])])
def test_columns_are_a_grain_only_if_chance_would_not_keep_them_unique(project, stores, grain):
    rows = [
        (f"S{n}", sku, f"2024-03-0{day}", "1.50") for n in range(stores) for sku in "AB" for day in (1, 2)
    ]
    project.deliver("stock/1.csv", table("store,sku,day,value", rows))
    assert draft(project)[0]["facts"]["stock"].get("grain") == grain


def test_a_database_dump_gets_its_events_flags_and_change_times_but_no_password(project):
    files = {
        "employee": "employee_id,name,hired,password,last_update\n1,Ann,2020-01-01,s3cret,2024-01-01 10:00",
        "customer": """
            customer_id,last_name,support_rep_id,status_id,active,created
            1,Bo,1,1,t,2020-01-01
            2,Cy,1,1,f,2020-01-01
        """,
        "rental": """
            rental_id,rental_date,customer_id,last_update
            1,2024-01-02,1,2024-01-03
            2,2024-01-02,1,2024-01-03
        """,
        "payment": "payment_id,rental_id,amount,payment_date\n1,1,2.99,2024-01-04",
    }
    for name, content in files.items():
        project.deliver(f"dump/{name}.csv", content)
    model, printed = draft(project)
    dimensions, facts = model["dimensions"], model["facts"]
    assert (sorted(dimensions), sorted(facts)) == (["customer", "employee"], ["payment", "rental"])
    assert (dimensions["employee"]["effective_at"], facts["rental"]["version_at"]) == ("last_update",) * 2
    assert dimensions["customer"]["columns"]["active"] == "boolean"
    assert [each["key"] for each in dimensions["customer"]["references"].values()] == [["support_rep_id"]]
    assert "password" not in dimensions["employee"]["columns"]
    assert "left out the column password" in printed


def test_rows_that_cannot_be_read_are_named(project):
    project.deliver(
        "sales/1.csv", table("id,day,amount", [(1, "2024-01-01", 2), *[(2, "2024-01-01", 2, 50)] * 7])
    )
    _, printed = draft(project)
    assert "Could not read sales/1.csv, line 3: the row has 4 fields" in printed
    assert "7 rows in all" in printed


@pytest.mark.parametrize(("encoding", "city"), [("cp1252", "Genève"), ("cp1251", "Минск")])
def test_an_encoding_is_proposed_with_a_value_to_check_it_by(project, encoding, city):
    project.deliver("stores/utf8.csv", "store_id,city\n1,Łódź")
    (project.folder / "landing/stores/old.csv").write_text(f"store_id,city\n2,{city}", encoding=encoding)
    model, printed = draft(project, f"--encoding {encoding}" * (encoding != "cp1252"))
    assert model["sources"]["stores"]["encoding"] == encoding
    assert f"As {encoding} it reads '{city}'" in printed
    assert project.rows("SELECT city FROM dim_store WHERE store_key > 0 ORDER BY store_id") == [
        ("Łódź",),
        (city,),
    ]


def test_a_folder_that_names_a_value_is_a_column(project):
    for country in ("fr", "uk"):
        project.deliver(
            f"sales/date=2024-03-01/country={country}/part-0.csv", f"page,ms\n{country},5\n{country},6"
        )
    draft(project)
    by_country = "SELECT country, date_key, count(*) FROM fact_sales GROUP BY 1, 2 ORDER BY 1"
    assert project.rows(by_country) == [("fr", 20240301, 2), ("uk", 20240301, 2)]
