"""A star that is published to the schema `star` of the database at $SHOP."""

from collections import Counter
from contextlib import closing

from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import owned_names
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import sql

MODEL = r"""
publish: {url: "${SHOP:-}", schema: star}
dimensions:
  customer:
    source: customers
    key: [id]
    effective_at: since
    columns: {id: text, since: date, name: text, tier: {type: text, scd: 2}}
  tag: {source: tags, key: [tag], columns: {tag: text}}
facts:
  sales:
    description: What was sold; it's 100% \ true
    source: sales
    grain: [Sale]
    event_at: sold_at
    dates: {paid: paid_on}
    columns:
      Sale: integer
      sold_at: timestamp
      paid_on: date
      amount: {type: "decimal(8,2)", description: In euros}
    references:
      buyer: {dimension: customer, key: [id], when_missing: queue}
  visits:
    source: visits
    append_only: true
    event_at: day
    columns: {day: date, minutes: double}
    references:
      tag: {group: [{key: [tags], split: "|"}], when_missing: infer}
"""
JOINED = """
    SELECT tier, sum(amount), (SELECT count(*) FROM star.fact_visits)
    FROM star.fact_sales LEFT JOIN star.dim_buyer USING (buyer_key) GROUP BY tier ORDER BY tier
"""


def sale(number, customer, amount=10):
    header = "Sale,sold_at,paid_on,amount,id\n"
    return f"{header}{number},2024-03-01 10:00:00.000001,2024-03-02,{amount},{customer}\n"


def _sales(*rows):
    first, *others = (sale(*row) for row in rows)
    return first + "".join(each.partition("\n")[2] for each in others)


def deliver_first_day(project):
    project.deliver(
        "customers/1.csv", "id,since,name,tier\nC1,2024-01-01,Quintessa,gold\nC2,2024-01-01,Bo,tin\n"
    )
    project.deliver("sales/1.csv", _sales((1, "C1"), (2, "C2"), (3, "C3"), (4, "C1"), (5, "C1", "x\0y")))
    project.deliver("visits/1.csv", "day,minutes,tags\n2024-03-01,0.1,a|b\n2024-03-01,0.1,a|b\n")


def deliver_second_day(project):
    """A back-dated version re-keys a sale, a member releases one, and one is corrected."""
    project.deliver("customers/2.csv", "id,since,name,tier\nC2,2024-02-01,Bob,iron\nC3,2024-01-01,Cy,gold\n")
    project.deliver("sales/2.csv", _sales((1, "C1", -0.05), (6, "C4")))
    project.deliver("visits/2.csv", "day,minutes,tags\n2025-03-01,,c\n")


def assert_equal_to_warehouse(project, database, of_users=()):
    with open_warehouse(project.star, read_only=True) as warehouse, closing(database.connect()) as connection:
        owned = owned_names(applied_star(warehouse))
        public = [name for name in owned if not name.startswith(("lateetl_", "changes_"))]
        assert {*_names(database)} == {*public, *of_users}
        stored, cursor = warehouse.engine.columns(), connection.cursor()
        for name in public:
            cursor.execute(f"SELECT * FROM star.{name}")
            names = [each.name.lower() for each in cursor.description]
            due = [each.lower() for each in stored[name]]
            assert {*names} - {"_line", "mine"} == {*due}, name
            found = Counter(tuple(row[names.index(each)] for each in due) for row in cursor.fetchall())
            rows = warehouse.engine.rows(sql("SELECT * FROM $name", name=name))
            assert found == Counter(tuple(map(_without_nul, row)) for row in rows), name


def written_by_last_publish(database):
    """How many rows of each table its transaction wrote."""
    last = "(SELECT xmin FROM star.lateetl_publication)"
    counts = (
        f"SELECT '{name}', count(*) FROM star.{name} WHERE xmin = {last} HAVING count(*) > 0"
        for name in _names(database, "AND table_type <> 'VIEW'")
    )
    return dict(database.run(" UNION ALL ".join(counts)))


def _names(database, condition=""):
    listing = f"SELECT table_name FROM information_schema.tables WHERE table_schema = 'star' {condition}"
    return [name for (name,) in database.run(listing) if not name.startswith("lateetl_")]


def _without_nul(value):
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) else value
