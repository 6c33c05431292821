-- Every tally, word and balance with its `fate`. `struck` says `why` for the duplicates and the retracted.
WITH struck AS (SELECT subject, pos, min(why) AS why FROM {struck} GROUP BY subject, pos),
resets AS {resets},
latest AS (
  SELECT subject, pos, kind = 'on' AS is_on
  FROM {timely} WHERE {IS_WORD}
  QUALIFY row_number() OVER (PARTITION BY subject, metric, member ORDER BY ms DESC, pos DESC) = 1
)
SELECT * EXCEPT (why, reset_at, claimed_ms, is_on), CASE
    WHEN why IS NOT NULL THEN why
    WHEN pos < reset_at OR {is_late} THEN 'reset'
    WHEN {IS_WORD} THEN CASE WHEN is_on THEN 'counted' ELSE 'superseded' END
    WHEN bot AND {IS_TALLY} THEN 'bots'
    ELSE 'counted' END AS fate
FROM {records} LEFT JOIN struck USING (subject, pos) LEFT JOIN resets USING (subject, metric) LEFT JOIN latest USING (subject, pos)
WHERE {IS_COUNTED_KIND} AND kind <> 'reset'
