-- One consistent view of a partition. Changes nothing.
-- Request: rows, entries, ids.
-- Reply: nil if there is no state; or JSON of the state, the rows as (name, epoch, journal), and the values found
-- as (index, value).

local stored = redis.call('HMGET', state, 'checkpoint', 'epochs', 'catchUpTo', 'asOf', 'idsOpenedAt')
if not stored[1] then return nil end
local epochs = split(stored[2])

local rows = {}
for _, epoch in ipairs(epochs) do
  local prefix = rowPrefix(epoch)
  for _, row in ipairs(request.rows) do
    local journal = redis.call('GET', prefix .. row)
    if journal then rows[#rows + 1] = { row, epoch, journal } end
  end
end

-- For each name, its value in the first of the hashes that has one.
local function lookUp(hashes, names)
  local found, isFound = {}, {}
  for _, hash in ipairs(hashes) do
    for first = 1, #names, ARGUMENTS do
      local values = redis.call('HMGET', hash, unpack(names, first, math.min(first + ARGUMENTS - 1, #names)))
      for at, value in ipairs(values) do
        local index = first + at - 2
        if value and not isFound[index] then
          isFound[index] = true
          found[#found + 1] = { index, value }
        end
      end
    end
  end
  return found
end

local entryHashes = {}
for at = #epochs, 1, -1 do entryHashes[#entryHashes + 1] = epochEntries(epochs[at]) end
entryHashes[#entryHashes + 1] = floorEntries

return cjson.encode({
  state = stored,
  idCount = redis.call('HLEN', newIds),
  rows = rows,
  entries = lookUp(entryHashes, request.entries),
  ids = lookUp({ newIds, oldIds }, request.ids),
})
