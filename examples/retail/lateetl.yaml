# A small shop. Each reference says what happens to a row whose member has not arrived.

dimensions:
  customer:
    source: customers
    key: [customer_id]
    effective_at: changed_on
    columns:
      customer_id: text
      changed_on: date
      name: text
      city: {type: text, scd: 2}
  product:
    source: products
    key: [product_id]
    columns: {product_id: text, product: text}
  store:
    source: stores
    key: [store_id]
    columns: {store_id: text, store: text}

facts:
  orders:
    description: What customers ordered. An order's shipment comes from another system, before or after it.
    sources:
      orders: {}
      shipments: {without: [ordered_on]}
    partial: true
    grain: [order_id]
    event_at: ordered_on
    dates: {due: due_on, shipped: shipped_on}
    columns:
      order_id: integer
      ordered_on: date
      due_on: date
      shipped_on: date
      days_to_ship: {type: integer, derive: shipped_on - ordered_on}
      freight: decimal(8,2)
    references:
      customer: {key: [customer_id], when_missing: infer}
      store: {key: [store_id], when_missing: unknown}

  order_lines:
    description: The products of each order, with their share of its freight.
    source: order_lines
    grain: [order_id, line]
    parent: {fact: orders, key: [order_id], inherit: [customer, freight], when_missing: queue}
    columns:
      order_id: integer
      line: integer
      amount: {type: "decimal(8,2)", description: What the customer pays for the line.}
      freight: {type: "decimal(8,2)", allocate: {by: amount}}
    references:
      product: {key: [product_id], when_missing: queue, max_wait: 7d, then: infer}

  clicks:
    source: clicks
    append_only: true
    event_at: clicked_at
    columns: {clicked_at: timestamp}
    references:
      product: {key: [product_id], when_missing: discard}
