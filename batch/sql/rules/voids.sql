-- Each void with its `retraction`, the `events` that it names, and whether it has been `undone`.
SELECT subject, pos, retraction, events, undone
FROM (
  SELECT subject, pos, kind, named.retraction AS retraction, named.events AS events,
    bool_or(kind = 'unvoid') OVER (PARTITION BY subject, named.retraction) AS undone
  FROM (SELECT subject, pos, kind, $void(body) AS named FROM {records} WHERE kind IN ('void', 'unvoid'))
)
WHERE kind = 'void' AND retraction IS NOT NULL
