-- The last reset of each subject and metric that is not `struck`: its position, and its time if it came with a claim.
SELECT subject, metric, max(pos) AS reset_at,
  nullif(max_by(CASE WHEN {IS_CLAIM} THEN ms ELSE -1 END, pos), -1) AS claimed_ms
FROM {records} ANTI JOIN {struck} USING (subject, pos)
WHERE kind = 'reset'
GROUP BY subject, metric
