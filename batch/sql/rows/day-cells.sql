-- The cells of day and visitors rows: each one's count `n`, and what it `was` at the floor. A breakdown keeps the values
-- that came first in the log, and the others share the empty one.
WITH grouped AS (
  SELECT subject, day, metric, bucket, visitor_register, visitor_rank, {dimension} AS dimension,
    coalesce({DIMENSIONS}) AS value, $sum(amount) AS n, $sum(was) AS was, min(pos) AS first_pos
  FROM {series} SEMI JOIN {touched} USING (subject, day)
  GROUP BY subject, day, metric, GROUPING SETS ((bucket), (visitor_register, visitor_rank), {dimension_sets})
), overflow AS (
  SELECT subject, day, metric, dimension, value, n, was
  FROM grouped SEMI JOIN (
    SELECT subject, day, metric, dimension FROM grouped WHERE dimension IS NOT NULL
    GROUP BY subject, day, metric, dimension HAVING count(*) > {MAX_VALUES_PER_DAY}
  ) USING (subject, day, metric, dimension)
  QUALIFY row_number() OVER (PARTITION BY subject, day, metric, dimension ORDER BY first_pos) > {MAX_VALUES_PER_DAY}
)
SELECT CASE WHEN visitor_rank IS NULL THEN {day_row} ELSE {visitors_row} END AS name,
  CASE WHEN bucket IS NOT NULL THEN {bucket_cell} WHEN value IS NOT NULL THEN {value_cell} ELSE {rank_cell} END AS cell,
  n, was, false AS is_fresh
FROM grouped ANTI JOIN overflow USING (subject, day, metric, dimension, value)
WHERE bucket IS NOT NULL OR value IS NOT NULL OR visitor_rank IS NOT NULL
UNION ALL
SELECT {day_row}, {other_cell}, sum(n), sum(was), false FROM overflow GROUP BY subject, day, metric, dimension
UNION ALL
SELECT {day_row}, NULL, 0, 0, is_fresh FROM {touched} WHERE has_series
UNION ALL
SELECT {visitors_row}, NULL, 0, 0, is_fresh FROM {touched} WHERE has_visitors
