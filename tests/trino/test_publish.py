import pytest

from tests.databases.conftest import postgresql, server  # noqa: F401
from tests.databases.served import assert_equal_to_warehouse, written_by_last_publish

pytestmark = pytest.mark.trino

MODEL = """
publish: {url: "${SHOP}", schema: star}
facts:
  sales:
    source: sales
    grain: [Sale]
    event_at: sold_at
    columns: {Sale: integer, sold_at: timestamp, amount: "decimal(8,2)", rate: double, note: text}
"""
HEADER = "Sale,sold_at,amount,rate,note\n"


def test_postgresql_follows_a_warehouse_on_trino(on_trino, postgresql):  # noqa: F811
    on_trino.model(MODEL)
    on_trino.deliver(
        "sales/1.csv", f"{HEADER}1,2024-03-01 10:00:00.000001,1.05,0.1,é\n2,2024-03-02,,,\n3,never,,,\n"
    )
    on_trino.run("load")
    on_trino.deliver("sales/2.csv", f"{HEADER}2,2024-03-02,-7,,mended\n")
    on_trino.run("load")
    assert_equal_to_warehouse(on_trino, postgresql)
    written = written_by_last_publish(postgresql)
    assert written["fact_sales"] == 1 and not {"dim_date", "rejects_sales"} & written.keys()
