-- The subject and `pos` of each record that a later void has named, and whether any such void still `stands`.
SELECT r.subject, r.pos, bool_or(NOT v.undone) AS stands
FROM {records} r JOIN (SELECT subject, pos, undone, $each(events) AS event FROM {voids}) v
  ON r.subject = v.subject AND r.id = v.event.id AND r.ms = v.event.ms AND r.pos < v.pos
GROUP BY r.subject, r.pos
