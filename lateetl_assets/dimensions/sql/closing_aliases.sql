-- A chain that never ends has reached a circle, and the chain that starts there is of that circle alone.
SELECT DISTINCT circle._newest AS _since
FROM $chains AS chain
JOIN $chains AS circle ON all_of(circle.$key = chain.$compared_to)
