-- What the counted records add to each total, and the `resets` that came with them.
SELECT subject, metric, CASE WHEN is_bot THEN 0 ELSE change END AS total, CASE WHEN is_bot THEN change ELSE 0 END AS bots,
  CASE kind WHEN 'balance' THEN change ELSE 0 END AS opening, CAST(NULL AS BIGINT) AS reset_at, CAST(NULL AS BIGINT) AS claimed_ms
FROM {counted}
UNION ALL
SELECT subject, metric, 0, 0, 0, reset_at, claimed_ms FROM {resets}
