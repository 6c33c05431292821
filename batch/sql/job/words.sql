-- The new words, each member's after its earlier state. A word from before a reset is off.
SELECT subject, metric, member, kind = 'on' AND NOT is_reset AS is_on, ms, pos, ms AS since FROM {timely} WHERE {IS_WORD}
UNION ALL
SELECT subject, metric, member, is_on, ms, pos, since FROM {earlier}
