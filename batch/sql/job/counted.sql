-- The timely records that move a total or the count of bots, each by its `change`.
SELECT *, CASE WHEN {IS_WORD} THEN flip ELSE amount END AS change, bot AND {IS_TALLY} AS is_bot
FROM {timely} LEFT JOIN (SELECT subject, pos, change AS flip FROM {standing} WHERE change <> 0) USING (subject, pos)
WHERE NOT is_reset AND (flip IS NOT NULL OR NOT {IS_WORD})
