"""A wide model on a bad day: 12 facts with four measures each, which wait for 300 products."""

from datetime import datetime

FACTS = [
    f"sales_{region}" for region in ("at", "be", "ch", "de", "dk", "es", "fi", "fr", "ie", "it", "nl", "uk")
]
MODEL = """
dimensions:
  product: {source: products, key: product_id, columns: {product_id: text}}
  customer: {source: customers, key: customer_id, columns: {customer_id: text}}
facts:
"""
FACT = """
  NAME:
    source: NAME
    grain: id
    event_at: sold
    freshness: 7d
    columns: {id: integer, sold: date, quantity: integer, gross_amount: "decimal(14,2)", weight_kg: double,
              exchange_difference: "decimal(18,8)"}
    references:
      product: {key: product_id, when_missing: queue}
      customer: {key: customer_id, when_missing: infer}
"""
HEADER = "id,sold,quantity,gross_amount,weight_kg,exchange_difference,product_id,customer_id"


def play(project):
    """The last product of each fact holds one row, and most of the money."""
    project.model(MODEL + "".join(FACT.replace("NAME", name) for name in FACTS))
    project.deliver("products/1.csv", "product_id\nP0")
    project.deliver("customers/1.csv", "customer_id\nC0")
    for number, name in enumerate(FACTS):
        keys = [f"PRODUCT-{25 * number + n:04}" for n in range(25)]
        lines = [f"2,19.99,2.5e9,0,{key},C0" for n, key in enumerate(keys[:-1]) for _ in range(2 + n % 5)]
        lines += [f"1,950000.00,123456789.25,0,{keys[-1]},C0", *["1,5.00,1,0,P0,C0"] * 200 * number]
        lines += ["1,5.00,1,0,P0,C7", "1,tbc,1,0,P0,C0"] * (number % 4 == 1)
        rows = (f"{n},2024-03-01,{line}" for n, line in enumerate(lines))
        project.deliver(f"{name}/2024-03-01.csv", "\n".join([HEADER, *rows]))
    project.deliver(f"{FACTS[5]}/2024-03-02.csv", "id,colour\n1,red")
    project.run("load --now 2024-03-02", exit_code=1)
    return datetime(2024, 3, 4, 9)
