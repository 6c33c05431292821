-- Applies a batch's changes and its checkpoint, if the stored checkpoint is the one that the batch started from.
-- Request: from, checkpoint, asOf, journals (row, text to append, length of first compaction, ...),
-- entries and ids (name, value, ...), unsorted (names), sorted (0, name, ...), boards as (name, keepMs or 0, additions
-- (count, subject, ...)), endsEpoch, and optionally openIdWindowAt and idMemory (before, after, removed, and optionally
-- added, the name of the filter whose bytes are ARGV[2]).
-- Reply: nil if not applied; or the epoch, then the journals that are due for compaction (row, text, ...).

local stored = redis.call('HMGET', state, 'checkpoint', 'epochs', 'idMemory')
if stored[1] ~= request.from then return nil end
local idMemory = request.idMemory
if idMemory and idMemory.before ~= (stored[3] or '') then return nil end
local epoch = string.match(stored[2], '[^,]+$')

-- First, because a full Redis refuses a script only at its first write, and the batch is then not applied at all.
redis.call('HSET', state, 'checkpoint', request.checkpoint, 'asOf', request.asOf)
if request.endsEpoch then redis.call('HSET', state, 'epochs', stored[2] .. ',' .. request.checkpoint) end

local prefix = rowPrefix(epoch)
local call = redis.call
local newRows, reply = {}, { epoch }

local journals = request.journals
for at = 1, #journals, 3 do
  local key = prefix .. journals[at]
  local length = call('APPEND', key, journals[at + 1])
  if length == #journals[at + 1] then newRows[#newRows + 1] = journals[at] end
  if length > journals[at + 2] and length > tonumber(string.match(call('GETRANGE', key, '0', '15'), '^#(%d+)') or 0) then
    reply[#reply + 1] = journals[at]
    reply[#reply + 1] = call('GET', key)
  end
end

callWithAll('SADD', rowNames(epoch), newRows)
callWithAll('HSET', epochEntries(epoch), request.entries)
callWithAll('ZREM', sortedNames(epoch), request.unsorted)
callWithAll('ZADD', sortedNames(epoch), request.sorted)

for _, each in ipairs(request.boards) do
  local key, additions = board(epoch, each[1]), each[3]
  for at = 1, #additions, 2 do call('ZINCRBY', key, additions[at], additions[at + 1]) end
  if each[2] > 0 then call('PEXPIRE', key, each[2]) end
  call('SADD', boardNames(epoch), each[1])
end

if request.openIdWindowAt then
  redis.call('UNLINK', oldIds)
  if redis.call('EXISTS', newIds) == 1 then redis.call('RENAME', newIds, oldIds) end
  redis.call('HSET', state, 'idsOpenedAt', request.openIdWindowAt)
end
callWithAll('HSET', newIds, request.ids)
if idMemory then
  redis.call('HSET', state, 'idMemory', idMemory.after)
  callWithAll('HDEL', idFilters, idMemory.removed)
  if idMemory.added then redis.call('HSET', idFilters, idMemory.added, ARGV[2]) end
end
return reply
