-- One page of a partition's cached rows. The scan runs here so that it reaches the node that holds the partition.
-- Request: cursor. Reply: the next cursor, and the rows' names.

local prefix = cachedRow('')
local page = redis.call('SCAN', request.cursor, 'MATCH', prefix .. '*', 'COUNT', ARGUMENTS)
for index, key in ipairs(page[2]) do page[2][index] = string.sub(key, #prefix + 1) end
return page
