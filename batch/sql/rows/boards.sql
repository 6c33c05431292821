-- The leaders of each day and recent quarter hour, and one more, whose score bounds all the others'.
WITH scores AS (
  SELECT subject, metric, coalesce(CAST(recent_bucket AS STRING), day) AS slot, $sum(amount) AS score, $sum(was) AS was
  FROM (SELECT *, CASE WHEN bucket >= {first_bucket} THEN bucket END AS recent_bucket FROM {series})
  GROUP BY subject, metric, GROUPING SETS ((day), (recent_bucket))
)
SELECT name, subject, CAST(greatest(-{MAX_EXACT}, least(score, {MAX_EXACT})) AS BIGINT) AS score,
  CAST(greatest(-{MAX_EXACT}, least(was, {MAX_EXACT})) AS BIGINT) AS was
FROM (SELECT *, {board_name} AS name FROM (SELECT *, split_part(subject, ':', 1) AS kind FROM scores WHERE slot IS NOT NULL))
QUALIFY row_number() OVER (PARTITION BY name ORDER BY score DESC, subject) <= {BOARD_SIZE} + 1
