-- What decides which of the `records` are duplicates: they, and the `earlier` ones that may share an id with them.
SELECT kind, subject, id, pos, ms FROM {records}
UNION ALL
SELECT kind, subject, id, pos, ms FROM {earlier} WHERE hash(subject, id) IN (SELECT hash(subject, id) FROM {records})
