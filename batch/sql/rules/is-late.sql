-- For a record joined with its reset: it came after the claim, and was meant for the link before. A claim is never later
-- than the arrival of a record behind it, whatever its clock said.
pos > reset_at AND ms + {CLAIM_LEEWAY_MS} < claimed_ms AND ms + {CLAIM_LEEWAY_MS} < $ms(arrived)
