-- The newest of each member's states.
SELECT subject, metric, member, max_by(is_on, pos) AS is_on, max(ms) AS ms, max(pos) AS pos, max_by(since, pos) AS since
FROM {members}
GROUP BY subject, metric, member
