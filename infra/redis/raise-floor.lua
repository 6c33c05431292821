-- Moves a partition's floor up, retires the epochs below it, and lifts a checkpoint that is below it.
-- Request: floor, entries (name, value, ...).

local stored = redis.call('HMGET', state, 'checkpoint', 'epochs')
if not stored[1] then return 0 end
local floor = tonumber(request.floor)
local epochs = split(stored[2])
if floor <= tonumber(epochs[1]) then return 0 end

-- First, because a full Redis lets a script go on once it has written, and this script is how room is made.
redis.call('UNLINK', floorEntries)
callWithAll('HSET', floorEntries, request.entries)

local kept = { request.floor }
for _, epoch in ipairs(epochs) do
  if tonumber(epoch) < floor then
    redis.call('SADD', retiredEpochs, epoch)
  elseif tonumber(epoch) > floor then
    kept[#kept + 1] = epoch
  end
end
redis.call('HSET', state, 'epochs', table.concat(kept, ','))
if tonumber(stored[1]) < floor then redis.call('HSET', state, 'checkpoint', request.floor) end
return 1
