-- The tallies, words and balances that are neither `struck` nor late. One from before its reset `is_reset`.
SELECT *, coalesce(pos < reset_at, false) AS is_reset
FROM {records} ANTI JOIN {struck} USING (subject, pos) LEFT JOIN {resets} USING (subject, metric)
WHERE {IS_COUNTED_KIND} AND kind <> 'reset' AND {is_late} IS NOT TRUE
