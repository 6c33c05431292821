-- Applies a batch's changes and its checkpoint, if the stored checkpoint is the one that the batch started from.
-- Request: from, checkpoint, asOf, rows, cells (for each row: cell, count, ...), entries and ids (name, value, ...),
-- endsEpoch, and optionally openIdWindowAt.
-- Reply: 1 if applied, 0 if not.

local stored = redis.call('HMGET', state, 'checkpoint', 'epochs')
if stored[1] ~= request.from then return 0 end
local epoch = string.match(stored[2], '[^,]+$')

-- First, because a full Redis refuses a script only at its first write, and the batch is then not applied at all.
redis.call('HSET', state, 'checkpoint', request.checkpoint, 'asOf', request.asOf)
if request.endsEpoch then redis.call('HSET', state, 'epochs', stored[2] .. ',' .. request.checkpoint) end

local prefix = rowPrefix(epoch)
local call = redis.call
for index, row in ipairs(request.rows) do
  local key, cells = prefix .. row, request.cells[index]
  for at = 1, #cells, 2 do call('HINCRBY', key, cells[at], cells[at + 1]) end
end
callWithAll('SADD', rowNames(epoch), request.rows)
callWithAll('HSET', epochEntries(epoch), request.entries)

if request.openIdWindowAt then
  redis.call('UNLINK', oldIds)
  if redis.call('EXISTS', newIds) == 1 then redis.call('RENAME', newIds, oldIds) end
  redis.call('HSET', state, 'idsOpenedAt', request.openIdWindowAt)
end
callWithAll('HSET', newIds, request.ids)
return 1
