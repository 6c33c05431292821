-- Deletes some rows of one retired epoch.
-- Reply: 1 if there may be more to delete, 0 if not.

local epoch = redis.call('SRANDMEMBER', retiredEpochs)
if not epoch then return 0 end

local prefix = rowPrefix(epoch)
local rows = redis.call('SPOP', rowNames(epoch), ARGUMENTS)
for _, row in ipairs(rows) do redis.call('UNLINK', prefix .. row) end
if #rows == 0 then
  redis.call('UNLINK', epochEntries(epoch))
  redis.call('SREM', retiredEpochs, epoch)
end
return 1
