# What `lateetl demo` plays. Each chapter delivers a folder of deliveries/, and shows some queries.

- title: "Monday: facts come before their dimensions"
  delivery: 1_monday
  text: >
    Customer C3 is missing, so order 2 loads with an inferred member. Store S2 is missing, so order 3 loads
    with Unknown. Two lines wait for their products. Order 4 has shipped, but the order itself has not come, so
    its shipment and its line wait for it. A click on a product that will never exist is discarded.
  show:
    - &orders >
      SELECT order_id, customer_id, is_inferred, city, store, shipped_on
      FROM fact_orders
      JOIN (SELECT customer_key, customer_id, is_inferred, city FROM dim_customer) USING (customer_key)
      JOIN (SELECT store_key, store FROM dim_store) USING (store_key)
      ORDER BY order_id
    - SELECT order_id, shipped_on, reason FROM queue_orders
    - &queue SELECT order_id, line, reason FROM queue_order_lines ORDER BY order_id, line
    - SELECT clicked_at, reason FROM discards_clicks

- title: "Tuesday: a customer and an order arrive"
  delivery: 2_tuesday
  text: >
    C3 is filled in where it stands. Order 4 joins its shipment and releases its line. Order 2's shipment
    comes after it, and fills in its date. The click log has grown by one row, and counts nothing twice.
  show: [*orders, *queue]

- title: "Wednesday: a product and a store arrive"
  delivery: 3_wednesday
  text: >
    The mug leaves the queue, and order 1's freight is spread again over both its lines. Order 3 moves from
    Unknown to its store.
  show:
    - *orders
    - &lines >
      SELECT order_id, line, product_id, is_inferred, amount, freight
      FROM fact_order_lines JOIN dim_product USING (product_key)
      ORDER BY order_id, line

- title: "Thursday: a change of address comes late"
  delivery: 4_thursday
  text: C1 had moved to York before placing order 1, so the order is re-keyed to that version.
  show: [*orders]

- title: "The next Tuesday: nothing arrives"
  days_later: 5
  text: >
    Product P9 has not come within max_wait. The retry sensor wakes, and its line loads with an inferred
    member.
  show: [*lines]
