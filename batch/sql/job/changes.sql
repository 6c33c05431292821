-- The public table. A visitor's hash gives its first digits to a HyperLogLog's register, and its last 32 bits to the rank.
SELECT {workspace} AS workspace, {bare_subject} AS subject, metric, "time", CAST(change AS BIGINT) AS amount, actor,
  {DIMENSIONS}, coalesce(properties, $no_properties()) AS properties, kind, member, day AS "date", "partition", pos AS "position",
  CAST($from_hex(head) % {REGISTERS} AS INTEGER) AS visitor_register,
  CAST(CASE $from_hex(tail) WHEN 0 THEN 33 ELSE 33 - length(bin($from_hex(tail))) END AS INTEGER) AS visitor_rank
FROM (
  SELECT *, substr(digits, 1, 3) AS head, substr(digits, 9, 8) AS tail
  FROM (
    SELECT *, CASE WHEN {IS_TALLY} AND length(visitor) = 16 THEN nullif(regexp_extract(visitor, {VISITOR_PATTERN}, 0), '') END AS digits
    FROM {counted} JOIN {days} ON bucket = $div(ms, {BUCKET_MS})
    WHERE NOT is_bot AND (change <> 0 OR kind = 'sum')
  )
)
