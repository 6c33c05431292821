-- A number for each record that can be a duplicate, or have one. Only records that share theirs need a closer look.
SELECT hash(subject, id) AS print, kind, subject, id, pos, ms, "partition" FROM {records} WHERE {IS_KNOWN_BY_ID} AND pos < {to}
