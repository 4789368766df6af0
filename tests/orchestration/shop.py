"""The model that most tests here use: sales wait for products, and visits need stores."""

SHOP = """
dimensions:
  product: {source: products, key: [product_id], columns: {product_id: text}}
  store: {source: stores, key: [store_id], columns: {store_id: text}}
facts:
  sales:
    source: sales
    grain: [id]
    event_at: day
    columns: {id: integer, day: date}
    references:
      product: {key: [product_id], when_missing: queue, max_wait: 2d, then: unknown}
  visits:
    source: visits
    grain: [id]
    event_at: day
    columns: {id: integer, day: date}
    references:
      store: {key: [store_id], when_missing: unknown}
"""
PRODUCT = "product_id\nP1\n"
SALE = "id,day,product_id\n1,2024-03-04,P1\n"
VISIT = "id,day,store_id\n1,2024-03-04,S1\n"
