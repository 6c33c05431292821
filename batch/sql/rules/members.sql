-- Each member's state, given its standing words. One that is on has the `since` of the word that turned it on.
SELECT subject, metric, member, max_by(is_on, pos) AS is_on, max(ms) AS ms, max(pos) AS pos,
  CASE WHEN max_by(is_on, pos) THEN max_by(since, pos) FILTER (WHERE change <> 0) ELSE max(ms) END AS since
FROM {standing}
GROUP BY subject, metric, member
