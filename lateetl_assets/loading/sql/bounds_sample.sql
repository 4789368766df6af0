-- Lines are scattered by two primes, so that the sample is the same every time and misses no pattern.
SELECT CAST($column AS DOUBLE)
FROM $rows AS stored
WHERE _state NOT IN ('duplicate', 'deleted', 'rejected', 'filtered', 'removed') AND (_line % 10007) * 7919 % 10007 < $share
