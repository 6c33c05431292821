-- The resets from earlier runs that still shut events out.
SELECT subject, metric, reset_at, claimed_ms FROM {totals} WHERE claimed_ms IS NOT NULL
