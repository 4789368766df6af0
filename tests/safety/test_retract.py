import pytest

from tests.safety.shop import FIRST_DAY, contents, load, open_shop

slow = pytest.mark.system


@pytest.mark.parametrize(
    ("day", "path"),
    [
        (1, "customers/2.csv"),
        (1, "orders/2.csv"),
        *(
            pytest.param(day, path, marks=slow)
            for day, path in [
                *((0, path) for path in FIRST_DAY if path != "lines/1.csv"),
                (1, "regions/2024-02-01.csv"),
                (1, "products/2.csv"),
                (1, "lines/1.csv"),
            ]
        ),
    ],
)
def test_it_is_as_if_the_file_had_never_come(day, path, shop, new_project):
    [(key,)] = shop.rows(f"SELECT max(datafeed_key) FROM dim_datafeed WHERE path = '{path}'")
    shop.run(f"retract {path} --delivery {key} --now 2024-04-03")
    open_shop(fresh := new_project(), without=[(day, path)])
    assert contents(shop) == contents(fresh)
    assert {table.status for table in load(shop).tables.values()} == {"unchanged"}
    assert shop.rows("SELECT count(*) > 0 FROM dim_audit WHERE operation = 'retract'") == [(True,)]


SALES = """
sources: {sales: {when_gone: keep}}
facts:
  sales: {source: sales, event_at: at, %s, columns: {id: integer, at: date, amount: integer}}
"""
EDITIONS = [
    "1,2024-01-01,10\n2,2024-01-01,20\n9,2024-01-01,x\n",
    "3,2024-01-01,30\n1,2024-01-01,10\n4,2024-01-01,999\n8,2024-01-01,y\n9,2024-01-01,x\n",
    "5,2024-01-01,50\n3,2024-01-01,30\n1,2024-01-01,10\n8,2024-01-01,y\n",
]


def overwrite(project, model, editions):
    project.model(model)
    for day, rows in editions:
        project.deliver("sales/all.csv", "id,at,amount\n" + rows)
        project.run(f"load --now 2024-02-0{day + 1}")


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("grain: [id]", 1),
        ("append_only: true", 1),
        *(pytest.param("grain: [id]", wrong, marks=slow) for wrong in (0, 2)),
        *(pytest.param("grain: [id], replace_by: file", wrong, marks=slow) for wrong in (0, 1, 2)),
        *(pytest.param("append_only: true", wrong, marks=slow) for wrong in (0, 2)),
    ],
)
def test_later_deliveries_keep_the_rows_that_they_repeated(kind, wrong, project, new_project):
    overwrite(project, SALES % kind, enumerate(EDITIONS))
    project.run(f"retract landing/sales/all.csv --delivery {wrong + 1}")
    overwrite(
        fresh := new_project(), SALES % kind, [each for each in enumerate(EDITIONS) if each[0] != wrong]
    )
    assert contents(project) == contents(fresh)


def test_a_path_with_several_deliveries_needs_a_choice(project):
    overwrite(project, SALES % "grain: [id]", enumerate(EDITIONS[:2]))
    assert "--delivery 2: received 2024-02-02" in project.run("retract sales/all.csv", 2)
    assert "Did you mean sales/all.csv?" in project.run("retract sales/al.csv", 2)
    project.run("retract sales/all.csv --all")
    project.run("load")
    assert project.rows("SELECT count(*) FROM fact_sales_history") == [(0,)]
    assert "was retracted" in project.run("retract sales/all.csv", 2)
    overwrite(project, SALES % "grain: [id]", enumerate(EDITIONS[:1]))
    assert project.rows("SELECT sum(amount) FROM fact_sales") == [(30,)]


def test_a_copy_of_a_retracted_file_no_longer_repeats_what_followed_that_file(project):
    project.model("""
        sources: {e: {when_gone: keep}}
        facts: {e: {source: e, append_only: true, event_at: day, columns: {day: date, n: integer}}}
    """)
    for name, numbers in (("a", "12"), ("a", "23"), ("b", "12"), ("b", "124")):
        project.deliver(f"e/{name}.csv", "day,n\n" + "".join(f"2024-01-01,{n}\n" for n in numbers))
        project.run("load")
    assert project.rows("SELECT n FROM fact_e ORDER BY n") == [(1,), (2,), (3,), (4,)]
    project.run("retract e/a.csv --delivery 1")
    assert project.rows("SELECT n FROM fact_e ORDER BY n") == [(1,), (2,), (2,), (3,), (4,)]
    project.run("verify")


def test_a_copy_of_a_log_takes_over_its_rows(project):
    overwrite(project, SALES % "append_only: true", enumerate(EDITIONS[:1]))
    project.deliver("sales/copy.csv", "id,at,amount\n" + EDITIONS[0])
    project.run("load")
    project.run("retract sales/all.csv")
    assert (
        contents(project)["totals of sales"].items() >= {"received": 3, "active": 2, "duplicate": 0}.items()
    )


def test_an_undated_record_counts_again(project):
    project.model(
        """
        dimensions:
          c:
            source: c
            key: [id]
            effective_at: at
            columns: {id: text, at: date, tier: {type: text, scd: 2}}
        """
    )
    project.deliver("c/1.csv", "id,at,tier\nA,2024-01-01,iron\nA,,gold\n")
    project.run("load --now 2024-06-01")
    before = contents(project)
    project.deliver("c/2.csv", "id,at,tier\nA,2024-03-01,gold\n")
    project.run("load --now 2024-06-02")
    assert contents(project) != before
    project.run("retract c/2.csv")
    assert contents(project) == before


def test_a_log_keeps_the_rows_that_it_repeated_before_it_was_rotated(project, new_project):
    editions = [EDITIONS[0], EDITIONS[0] + "3,2024-01-01,30\n", "4,2024-01-01,40\n"]
    overwrite(project, SALES % "append_only: true", enumerate(editions))
    project.run("retract sales/all.csv --delivery 1")
    overwrite(fresh := new_project(), SALES % "append_only: true", [*enumerate(editions)][1:])
    assert contents(project) == contents(fresh)


def test_a_reject_reads_the_same_whichever_edition_had_it_first(project):
    project.model('dimensions: {c: {source: c, key: [k], columns: {k: integer, "n}": double}}}')
    for rows in ("1;x\n", "1;x\n2;y\n3;2,5\n"):
        project.deliver("c/1.csv", f"k;n}}\n{rows}")
        project.run("load")
    project.run("retract c/1.csv --delivery 1")
    assert project.rows("SELECT raw FROM rejects_c ORDER BY line") == [
        ('{"k":"1","n}":"x"}',),
        ('{"k":"2","n}":"y"}',),
    ]
