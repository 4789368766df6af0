# The retail star as a careful dbt user would build it: incremental, and right about late data.
name: dbt_peer
profile: dbt_peer
flags:
  send_anonymous_usage_stats: false
models:
  dbt_peer:
    +materialized: table
