"""Three weeks of made-up daily deliveries, in which members come late. The report's picture shows them."""

from datetime import datetime, timedelta
from random import Random

START = datetime(2024, 3, 1, 6)
MODEL = """
dimensions:
  customer: {source: customers, key: customer_id, columns: {customer_id: text}}
  product: {source: products, key: product_id, columns: {product_id: text}}
  store: {source: stores, key: store_id, columns: {store_id: text}}
facts:
  sales:
    source: sales
    grain: order_id
    event_at: sold_on
    columns:
      order_id: integer
      sold_on: date
      quantity: {type: integer, bounds: [1, 20]}
      amount: {type: "decimal(9,2)"}
    references:
      customer: {key: customer_id, when_missing: infer}
      product: {key: product_id, when_missing: queue}
      store: {key: store_id, when_missing: unknown}
"""
# Of each dimension: members added each day, the share of them that are late, and their mean delay in days.
_GROWTH = {"customer": (60, 0.3, 2.5), "product": (12, 0.3, 5), "store": (2, 0.25, 1.5)}


def play(project, days=21):
    random, due, known = Random(7), {}, {name: [] for name in _GROWTH}
    project.model(MODEL)
    for day in range(days):
        now = START + timedelta(days=day)
        for name, (added, late, mean) in _GROWTH.items():
            for _ in range(added * (4 if day == 0 else 1)):
                known[name].append(key := f"{name[0].upper()}{len(known[name]) + 1:04}")
                delay = 1 + int(random.expovariate(1 / mean)) if day and random.random() < late else 0
                due.setdefault((name, day + delay), []).append(key)
            if keys := due.get((name, day)):
                project.deliver(f"{name}s/{now:%F}.csv", "\n".join([f"{name}_id", *keys]))
        lines = ["order_id,sold_on,quantity,amount,customer_id,product_id,store_id"]
        for number in range(2000):
            is_correction = day and random.random() < 0.06
            order = (day - bool(is_correction)) * 2000 + number
            quantity = random.randint(1, 60 if random.random() < (0.2 if day == 12 else 0.005) else 6)
            amount = "tbc" if random.random() < 0.002 else f"{quantity * random.uniform(3, 40):.2f}"
            members = (random.choice(known[name][-5 * added :]) for name, (added, _, _) in _GROWTH.items())
            lines.append(",".join([str(order), f"{now:%F}", str(quantity), amount, *members]))
        project.deliver(f"sales/{now:%F}.csv", "\n".join(lines))
        project.run(f"load --now {now.isoformat()}")
    return now + timedelta(hours=3)
