# A model to start from. `lateetl init --from FOLDER` drafts one from your own files instead.
warehouse: ${LATEETL_WAREHOUSE:-warehouse.duckdb}
landing: ${LATEETL_LANDING:-landing}  # each file under landing/<source>/ is a delivery

dimensions:
  customer:
    source: customers
    key: [customer_id]
    effective_at: changed_at
    columns:
      customer_id: text
      changed_at: timestamp
      name: text  # a new value overwrites the old
      tier: {type: text, scd: 2}  # a new value starts a version

facts:
  sales:
    source: sales
    grain: [sale_id]  # a later row with the same value is a correction
    event_at: sold_at
    columns:
      sale_id: integer
      sold_at: timestamp
      amount: decimal(12,2)
    references:
      # If the customer is expected later, infer loads the sale now and queue holds it back.
      # If not, unknown loads it with the key -1 and discard leaves it out.
      customer: {key: [customer_id], when_missing: infer}
