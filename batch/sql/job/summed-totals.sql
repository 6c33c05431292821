-- One row for each subject and metric. At most one of its parts has a reset, since a recount replaces them all.
SELECT subject, metric, CAST(sum(total) AS BIGINT) AS total, CAST(sum(bots) AS BIGINT) AS bots,
  max(reset_at) AS reset_at, max(claimed_ms) AS claimed_ms
FROM {totals}
GROUP BY subject, metric
