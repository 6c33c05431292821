-- The words that were their member's latest when they came, each with its `change` to the total.
SELECT *,
  CAST(is_on AS INTEGER) - lag(CAST(is_on AS INTEGER), 1, 0) OVER (PARTITION BY subject, metric, member ORDER BY pos) AS change
FROM (SELECT * FROM {words} QUALIFY ms = max(ms) OVER (PARTITION BY subject, metric, member ORDER BY pos))
