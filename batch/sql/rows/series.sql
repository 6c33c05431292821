-- The changes that have a place in time, with their subjects as they are stored. Only tallies and sums are broken down.
SELECT {stored_subject} AS subject, "date" AS day, metric, amount, "position" AS pos, $div(ms, {BUCKET_MS}) AS bucket,
  CASE WHEN "position" < {floor} THEN amount ELSE 0 END AS was, {tally_dimensions}, visitor_register, visitor_rank
FROM (SELECT *, $ms("time") AS ms FROM {changes})
WHERE kind <> 'balance'
