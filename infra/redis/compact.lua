-- Replaces journals by their compacted forms, each only if it is still the text that was compacted.
-- Request: epoch, journals as (row, SHA-1 of the old text, new text).

local prefix = rowPrefix(request.epoch)
for _, journal in ipairs(request.journals) do
  local stored = redis.call('GET', prefix .. journal[1])
  if stored and redis.sha1hex(stored) == journal[2] then redis.call('SET', prefix .. journal[1], journal[3]) end
end
return 1
