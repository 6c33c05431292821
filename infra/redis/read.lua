-- A consistent view of each partition of KEYS.
-- Request: for each, rows, entries, ids, and optionally sorted (from, to, limit) and boards (names, depth).
-- Reply: JSON with, for each, false if it has no state; or the state, the rows as (name, epoch, journal), the values
-- found as (index, value), each epoch's sorted names, and each epoch's boards as (subject, score, ...).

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

local function view(query)
  if not hasState() then return false end
  local stored = redis.call('HMGET', state, 'checkpoint', 'epochs', 'catchUpTo', 'asOf', 'idsOpenedAt', 'idMemory')
  local rows, sorted, boards, entryHashes = {}, {}, {}, { floorEntries }
  for _, epoch in ipairs(split(stored[2])) do
    table.insert(entryHashes, 1, epochEntries(epoch))
    local prefix = rowPrefix(epoch)
    for _, row in ipairs(query.rows) do
      local journal = redis.call('GET', prefix .. row)
      if journal then rows[#rows + 1] = { row, epoch, journal } end
    end
    local range = query.sorted
    if range then
      sorted[#sorted + 1] =
        redis.call('ZRANGEBYLEX', sortedNames(epoch), '[' .. range.from, '(' .. range.to, 'LIMIT', 0, range.limit)
    end
    for _, name in ipairs(query.boards and query.boards.names or {}) do
      boards[#boards + 1] =
        redis.call('ZREVRANGEBYSCORE', board(epoch, name), '+inf', '(0', 'WITHSCORES', 'LIMIT', 0, query.boards.depth + 1)
    end
  end
  return {
    state = stored,
    idCount = redis.call('HLEN', newIds),
    rows = rows,
    entries = lookUp(entryHashes, query.entries),
    ids = lookUp({ newIds, oldIds }, query.ids),
    sorted = sorted,
    boards = boards,
  }
end

local views = {}
for index = 1, stateCount do
  enter(KEYS[index])
  views[index] = view(request[index])
end
return cjson.encode(views)
