-- The days of each subject whose rows these records count in, or ever did. A slower run may yet publish such a row as it
-- was, so it is written even if it has become empty. It `is_fresh` if one of the records is above the floor.
SELECT subject, day, max(pos) >= {floor} AS is_fresh,
  bool_or(kind NOT IN ('balance', 'reset') AND NOT ({IS_TALLY} AND bot)) AS has_series,
  bool_or(kind = 'erased' OR ({IS_TALLY} AND NOT bot AND visitor IS NOT NULL)) AS has_visitors
FROM {records} JOIN {days} ON bucket = $div(ms, {BUCKET_MS})
WHERE {IS_KNOWN_BY_ID}
GROUP BY subject, day
