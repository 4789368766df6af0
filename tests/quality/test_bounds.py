import pytest

from lateetl_assets.errors import ModelError

MODEL = """
timezone: Asia/Tokyo
facts:
  sales:
    source: sales
    grain: id
    event_at: sold
    profile: example.csv
    columns: {id: integer, sold: timestamp, amount: {type: "decimal(9,2)", bounds: norms}}
"""
FLAGGED = "SELECT id FROM fact_sales JOIN dim_audit USING (audit_key) WHERE is_out_of_bounds ORDER BY id"


def load(project, first_id, amounts):
    lines = [f"{first_id + n},2024-03-01,{amount}" for n, amount in enumerate(amounts)]
    project.deliver(f"sales/{first_id}.csv", "\n".join(["id,sold,amount", *lines]))
    project.run("load")


def test_norms_are_silent_at_first_and_unmoved_by_earlier_outliers(project):
    project.model(MODEL)
    load(project, 1, [10 + n % 10 for n in range(98)])
    load(project, 100, [1_000_000, 1_000_000, 12])
    assert project.rows(FLAGGED) == []
    load(project, 200, [15, 40, 100, -100, ""])
    assert project.rows(FLAGGED) == [(202,), (203,)]


def test_a_profile_is_read_as_a_delivery_is(project):
    project.model(
        MODEL.replace("norms", "profile").replace("timestamp", "{type: timestamp, bounds: profile}")
    )
    project.write("example.csv", "Sold;Amount\n2024-03-01 00:00;1,50\n2024-03-01 09:00;20,25")
    rows = [
        "1,2024-03-01 00:00,1.50",
        "2,2024-03-01 09:00,20.25",
        "3,2024-03-01 09:01,5",
        "4,2024-03-01,20.26",
    ]
    project.deliver("sales/a.csv", "\n".join(["id,sold,amount", *rows]))
    project.run("load")
    assert project.rows(FLAGGED) == [(3,), (4,)]


@pytest.mark.parametrize(
    ("example", "cause"),
    [(None, "is not a file"), ("id\n1", "amount is missing"), ("id,amount\n1,", "has no value of amount")],
)
def test_a_profile_that_gives_no_bounds_stops_the_load(project, example, cause):
    project.model(MODEL.replace("norms", "profile"))
    if example:
        project.write("example.csv", example)
    project.deliver("sales/a.csv", "id,sold,amount\n1,2024-03-01,5")
    assert cause in project.run("load", exit_code=1)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (
            MODEL.replace("    profile: example.csv\n", "").replace("norms", "profile"),
            "give the table a profile",
        ),
        (MODEL.replace('"decimal(9,2)"', "text"), "norms give bounds to numbers"),
        (MODEL + "    checks: {unknown_members: {references: {shop: 1%}}}", "'shop' is not a declared"),
    ],
)
def test_mistakes_in_the_model(project, model, cause):
    project.model(model)
    with pytest.raises(ModelError, match=cause):
        assert project.star
