-- One row for each subject and metric. At most one of its parts has a reset, since a recount replaces them all.
SELECT subject, metric, CAST($sum(total) AS DECIMAL(38, 0)) AS total, CAST($sum(bots) AS DECIMAL(38, 0)) AS bots,
  CAST($sum(opening) AS DECIMAL(38, 0)) AS opening, max(reset_at) AS reset_at, max(claimed_ms) AS claimed_ms
FROM {totals}
GROUP BY subject, metric
