-- As the rows of counters. Where history is known to hold what each `was`, a recount leaves the unchanged ones alone.
SELECT {member_row} AS name, a.value AS value, b.value AS was, is_fresh
FROM (SELECT subject, metric, member, bool_or(is_fresh) AS is_fresh FROM {touched} GROUP BY subject, metric, member)
LEFT JOIN {after} a USING (subject, metric, member) LEFT JOIN {before} b USING (subject, metric, member)
WHERE is_fresh OR NOT {follows_floor} OR a.value IS DISTINCT FROM b.value
