# Settings for the Dagster instance. Copy this file into $DAGSTER_HOME. Loads are correct without it.

telemetry:
  enabled: false

# One run at a time for each warehouse. The others wait in the queue, and not each in its own process.
concurrency:
  pools:
    default_limit: 1
    granularity: run

run_queue:
  dequeue_interval_seconds: 1

# Ends a run that never starts. A run that is killed later is ended by the retry sensor.
run_monitoring:
  enabled: true
  start_timeout_seconds: 180

# The sensors tick every five seconds, and mostly find nothing.
retention:
  sensor:
    purge_after_days:
      skipped: 1
