-- Deletes some rows and boards of one retired epoch.
-- Reply: 1 if there may be more to delete, 0 if not.

local epoch = redis.call('SRANDMEMBER', retiredEpochs)
if not epoch then return 0 end

local prefix = rowPrefix(epoch)
local rows = redis.call('SPOP', rowNames(epoch), ARGUMENTS)
for _, row in ipairs(rows) do redis.call('UNLINK', prefix .. row) end
local boards = redis.call('SPOP', boardNames(epoch), ARGUMENTS)
for _, name in ipairs(boards) do redis.call('UNLINK', board(epoch, name)) end
if #rows + #boards == 0 then
  redis.call('UNLINK', epochEntries(epoch), sortedNames(epoch))
  redis.call('SREM', retiredEpochs, epoch)
end
return 1
