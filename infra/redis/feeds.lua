-- The feed cache: one action of the port `FeedCache` in each call, which describes them. KEYS[1] is a hash with the era
-- and each partition's progress. Every other key belongs to an era, so that a new era forgets everything at once.
-- Request: action, version (new in each call), capacity, and the action's own fields. Reply: JSON, or nil if the call must be
-- repeated.

if not hasState() then
  if request.action == 'progress' then return '[{}]' end
  if not createState() then return nil end
end

local call = redis.call
local era, lists, used, posts, postOrder, deliveries, holds, merged, skipped

local function enterEra(name)
  era = state .. ':' .. name .. ':'
  -- A list's name is i or o, then its owner. `lists` has "VERSION HORIZON" for each, and `used` its last use.
  lists, used = era .. 'lists', era .. 'used'
  -- `posts` has "=ROW", or "?VERSION" while a reader fetches it, and its own size under the empty name.
  posts, postOrder = era .. 'posts', era .. 'post-order'
  -- An author is `merged` while anything `holds` them there: a delivery that waits, or having been `skipped`.
  deliveries, holds, merged, skipped = era .. 'deliveries', era .. 'holds', era .. 'merged', era .. 'skipped'
end
local eraName = call('HGET', state, 'era') or 'first'
enterEra(eraName)

local function placesKey(name) return era .. 'l:' .. name end
local function followingKey(reader) return era .. 'f:' .. reader end
local function readersKey(author) return era .. 'r:' .. author end

local function describe(name)
  local text = call('HGET', lists, name)
  if text then return string.match(text, '^(%S+) (.*)$') end
end

local function empty(name)
  call('HSET', lists, name, request.version .. ' ')
  call('UNLINK', placesKey(name))
end

local function add(name, places, horizon)
  local key = placesKey(name)
  for _, place in ipairs(places) do call('ZADD', key, 0, place) end
  if call('ZCARD', key) > request.capacity then
    call('ZREMRANGEBYRANK', key, request.capacity, -1)
    horizon = horizon or select(2, describe(name))
    -- Redis compares the two, since Lua would follow the server's locale.
    if call('ZLEXCOUNT', key, '-', '[' .. horizon) == request.capacity then horizon = call('ZRANGE', key, -1, -1)[1] end
  end
  if horizon then call('HSET', lists, name, request.version .. ' ' .. horizon) end
end

local function open(name)
  local version, horizon = describe(name)
  if not version then
    empty(name)
    version, horizon = request.version, ''
  end
  call('ZADD', used, request.usedAt, name)
  local places = call('ZRANGEBYLEX', placesKey(name), '(' .. request.after, '+', 'LIMIT', 0, request.limit)
  return { version, horizon, table.concat(places, ' ') }
end

local function hold(author)
  call('HINCRBY', holds, author, 1)
  call('SADD', merged, author)
end

local function release(author)
  if call('HINCRBY', holds, author, -1) > 0 then return end
  call('HDEL', holds, author)
  call('SREM', merged, author)
end

local function join(reader, author)
  call('ZADD', readersKey(author), 0, reader)
  return call('SADD', followingKey(reader), author)
end

local function leave(reader, author)
  call('ZREM', readersKey(author), reader)
  if call('EXISTS', readersKey(author)) == 0 and call('SREM', skipped, author) == 1 then release(author) end
  return call('SREM', followingKey(reader), author)
end

local function unsubscribe(reader)
  local authors = call('SMEMBERS', followingKey(reader))
  for _, author in ipairs(authors) do leave(reader, author) end
  return #authors
end

local function follow(reader, author, on)
  if not describe('i' .. reader) then return end
  local size = call('SCARD', followingKey(reader))
  if size > request.maxFollowing then
    unsubscribe(reader)
  elseif size > 0 and (on and join or leave)(reader, author) == 0 then
    return
  end
  empty('i' .. reader)
end

local function list(author, places, to)
  if describe('o' .. author) then add('o' .. author, places) end
  local readers = call('ZCARD', readersKey(author))
  if readers == 0 then return end
  if to then
    for _, reader in ipairs(to) do
      if call('ZSCORE', readersKey(author), reader) then add('i' .. reader, places) end
    end
  elseif readers > request.pushLimit or call('LLEN', deliveries) >= request.maxDeliveries then
    if call('SADD', skipped, author) == 1 then hold(author) end
  else
    -- An author who comes back under the threshold has posts that no inbox got, so those are built again.
    local empties = call('SREM', skipped, author) == 1
    if not empties then hold(author) end
    call('RPUSH', deliveries, cjson.encode({ author = author, places = places, empties = empties, after = '' }))
  end
end

local POST_OVERHEAD = 120

local function keepPost(id, text)
  local before = call('HSTRLEN', posts, id)
  if before == 0 then call('RPUSH', postOrder, id) end
  call('HSET', posts, id, text)
  local bytes = call('HINCRBY', posts, '', #text - before + (before == 0 and POST_OVERHEAD or 0))
  while bytes > request.maxPostBytes do
    local oldest = call('LPOP', postOrder)
    bytes = call('HINCRBY', posts, '', -call('HSTRLEN', posts, oldest) - POST_OVERHEAD)
    call('HDEL', posts, oldest)
  end
end

local actions = {}

function actions.progress() return call('HGETALL', state) end

function actions.clear()
  call('SADD', state .. ':old-eras', eraName)
  call('HSET', state, 'era', request.version)
end

function actions.restart()
  actions.clear()
  call('HSET', state, request.partition, request.progress)
end

function actions.publish()
  local position = tonumber(string.match(call('HGET', state, request.partition) or '0', '^%d+'))
  if position < tonumber(request.from) then return false end
  if position > tonumber(request.to) then return true end
  -- First, because a full Redis refuses a script only at its first write.
  call('HSET', state, request.partition, request.progress)
  if position == tonumber(request.to) then return true end
  for at = 1, #request.posts, 2 do keepPost(request.posts[at], '=' .. request.posts[at + 1]) end
  for _, each in ipairs(request.follows) do follow(each.reader, each.author, each.on) end
  for _, each in ipairs(request.listed) do list(each.author, each.places, each.to) end
  return true
end

function actions.deliver()
  local writes, work = 0, 0
  while work < request.maxWrites do
    local text = call('LINDEX', deliveries, 0)
    if not text then return work > 0 and writes end
    -- A write that can be refused comes first, as above.
    call('LSET', deliveries, 0, text)
    local job = cjson.decode(text)
    local wanted = math.ceil((request.maxWrites - work) / #job.places)
    local readers = call('ZRANGEBYLEX', readersKey(job.author), '(' .. job.after, '+', 'LIMIT', 0, wanted)
    for _, reader in ipairs(readers) do
      if job.empties then empty('i' .. reader) else add('i' .. reader, job.places) end
    end
    writes, work = writes + #readers * #job.places, work + #readers * #job.places + 1
    if #readers < wanted then
      call('LPOP', deliveries)
      release(job.author)
    else
      job.after = readers[#readers]
      call('LSET', deliveries, 0, cjson.encode(job))
    end
  end
  return writes
end

function actions.sweep()
  local old = call('SRANDMEMBER', state .. ':old-eras')
  if old then enterEra(old) end
  local names = call('ZRANGEBYSCORE', used, '-inf', old and '+inf' or '(' .. request.usedBefore, 'LIMIT', 0, ARGUMENTS)
  local work = 0
  for _, name in ipairs(names) do
    if work > ARGUMENTS then break end
    call('UNLINK', placesKey(name))
    call('HDEL', lists, name)
    call('ZREM', used, name)
    work = work + 1 + (string.sub(name, 1, 1) == 'i' and unsubscribe(string.sub(name, 2)) or 0)
  end
  if old and #names == 0 then
    call('UNLINK', posts, postOrder, deliveries, holds, merged, skipped)
    call('SREM', state .. ':old-eras', old)
  end
  return #names > 0 or old ~= false
end

function actions.inbox()
  local following = followingKey(request.reader)
  return { open('i' .. request.reader), call('EXISTS', following) == 1, call('SINTER', following, merged) }
end

function actions.following() return call('SMEMBERS', followingKey(request.reader)) end

function actions.subscribe()
  if describe('i' .. request.reader) ~= request.expected then return end
  for _, author in ipairs(request.authors) do join(request.reader, author) end
end

function actions.outboxes()
  local found = {}
  for index, author in ipairs(request.authors) do found[index] = open('o' .. author) end
  return found
end

function actions.fill()
  for _, each in ipairs(request.fills) do
    local name = string.sub(each.list, 1, 1) .. each.owner
    if describe(name) == each.version then add(name, each.places, each.horizon) end
  end
end

function actions.posts()
  local rows = call('HMGET', posts, unpack(request.ids))
  for index, id in ipairs(request.ids) do
    local text = rows[index]
    rows[index] = text and string.sub(text, 1, 1) == '=' and string.sub(text, 2)
    if not rows[index] then keepPost(id, '?' .. request.version) end
  end
  return rows
end

function actions.fillPosts()
  for at = 1, #request.posts, 2 do
    local id = request.posts[at]
    if call('HGET', posts, id) == '?' .. request.expected then keepPost(id, '=' .. request.posts[at + 1]) end
  end
end

return cjson.encode({ actions[request.action]() or false })
