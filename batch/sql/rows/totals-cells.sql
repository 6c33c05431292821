-- The cells of totals rows, as for the days. `recent` has the series of the days that such a row keeps a total of.
WITH subjects AS (SELECT subject, bool_or(is_fresh) AS is_fresh FROM {touched} GROUP BY subject),
sums AS (
  SELECT subject, metric,
    sum(total) FILTER (WHERE after = 1) AS total, sum(total) FILTER (WHERE after = 0) AS total_was,
    sum(bots) FILTER (WHERE after = 1) AS bots, sum(bots) FILTER (WHERE after = 0) AS bots_was,
    max(claimed_ms * after) AS claimed_ms, max(claimed_ms * (1 - after)) AS claimed_was
  FROM (SELECT *, 1 AS after FROM {totals} UNION ALL SELECT *, 0 FROM {totals_before}) SEMI JOIN subjects USING (subject)
  GROUP BY subject, metric
)
SELECT {totals_row} AS name, {total_cell} AS cell, total AS n, total_was AS was, false AS is_fresh FROM sums
UNION ALL
SELECT {totals_row}, {bots_cell}, bots, bots_was, false FROM sums WHERE bots <> 0 OR bots_was <> 0
UNION ALL
SELECT {totals_row}, {claim_cell}, claimed_ms, claimed_was, false FROM sums WHERE claimed_ms IS NOT NULL
UNION ALL
SELECT {totals_row}, {day_total_cell}, CAST($sum(amount) AS DECIMAL(38, 0)), CAST($sum(was) AS DECIMAL(38, 0)), false
FROM {recent} SEMI JOIN subjects USING (subject) GROUP BY subject, metric, day
UNION ALL
SELECT {totals_row}, NULL, 0, 0, is_fresh FROM subjects
