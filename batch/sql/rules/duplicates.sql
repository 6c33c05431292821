-- The subject and `pos` of each record that has an earlier one with its subject and id, and a time within the window.
--
-- Joining all pairs would be quadratic for a client that sends one id for ever. Instead, time is cut into slots as long as
-- the window. All but the first of a slot are duplicates, and the first is one if a neighbouring slot says so.
WITH repeated AS (
  -- Numbers group faster than texts, and a chance match is told apart below.
  SELECT subject, id, pos, ms, $div(ms, {DUPLICATE_WINDOW_MS}) AS slot
  FROM {records}
  WHERE {IS_KNOWN_BY_ID} AND hash(subject, id) IN (
    SELECT hash(subject, id) FROM {records} WHERE {IS_KNOWN_BY_ID} GROUP BY 1 HAVING count(*) > 1)
), firsts AS (
  SELECT subject, id, slot, min(pos) AS pos, min_by(ms, pos) AS ms FROM repeated GROUP BY subject, id, slot
), neighbours AS (
  SELECT subject, id, pos, ms, slot + step AS slot FROM repeated CROSS JOIN (SELECT -1 AS step UNION ALL SELECT 1)
), originals AS (
  SELECT f.subject, f.pos
  FROM firsts f ANTI JOIN neighbours n
    ON n.subject = f.subject AND n.id = f.id AND n.slot = f.slot
    AND n.pos < f.pos AND abs(n.ms - f.ms) <= {DUPLICATE_WINDOW_MS}
)
SELECT subject, pos FROM repeated ANTI JOIN originals USING (subject, pos)
