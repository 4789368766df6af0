# Run prepare.py, and then `lateetl demo examples/flights`.

- title: A year of flights comes before any airport
  delivery: 1_flights
  text: A flight is of no use without its airports, so they all wait.

- title: The published airports and planes arrive
  delivery: 2_published
  text: The list lacks four airports, and the flights to them go on waiting.
  show:
    - SELECT missing_key, queued_rows FROM waiting_flights ORDER BY queued_rows DESC

- title: The four airports arrive
  delivery: 3_caribbean
  text: Every flight is loaded. Some have no tail number, and some name a plane that is not in the register.
  show:
    - >
      SELECT
        CASE WHEN plane_key = -1 THEN 'unknown' WHEN is_inferred THEN 'inferred' ELSE 'registered' END AS plane,
        count(*) AS flights,
        count(DISTINCT tailnum_of_plane) AS planes
      FROM fact_flights
      JOIN (SELECT plane_key, is_inferred, tailnum AS tailnum_of_plane FROM dim_plane) USING (plane_key)
      GROUP BY 1 ORDER BY 1
    - >
      SELECT count(*) AS unexpected_delays, min(dep_delay) AS least, max(dep_delay) AS most
      FROM fact_flights JOIN dim_audit USING (audit_key) WHERE failed_expectation
