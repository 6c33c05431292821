-- Put before the scripts whose keys are more than copies. Redis evicts any key without a sign, so a slot's keys are
-- believed only together with its state, and the state is dropped as soon as one of them may have gone. The slot then
-- looks wiped, and is filled again as after a wipe. INFO is used because hosted servers often forbid CONFIG.

local function info(section, field)
  local text = redis.call('INFO', section)
  local _, last = string.find(text, '\n' .. field .. ':', 1, true)
  return last and string.match(text, '^%S+', last + 1) or 'unknown'
end

local function purgeProgress() return state .. ':purge' end

-- A replica refuses the deletion, and gets it from its primary.
local function dropState() redis.pcall('DEL', state, purgeProgress()) end

-- It does not wait for a key to be evicted: the restart that puts the policy right would also erase the count of those.
local policy = info('memory', 'maxmemory_policy')
if policy ~= 'noeviction' then
  for index = 1, stateCount do
    enter(KEYS[index])
    dropState()
  end
  return redis.error_reply('EVICTS ' .. policy)
end

-- Shows a policy that came and went between two calls. Empty if this server has evicted nothing since it started.
local evicted = info('stats', 'evicted_keys')
local evictions = evicted == '0' and '' or evicted .. ' ' .. info('server', 'run_id')

local function hasState()
  if evictions == '' then return redis.call('EXISTS', state) == 1 end
  if redis.call('HGET', state, 'evictions') == evictions then return true end
  if redis.call('EXISTS', state) == 1 then dropState() end
  return false
end

-- For a slot with no state: deletes some of the keys that an earlier one left. Once all have gone, it creates the state
-- and gives true. The keys are searched for, since the sets that list them may have been evicted.
local function createState()
  -- A cursor holds only on the server that gave it, and only for keys that nothing has written since.
  local server = info('server', 'run_id')
  local stored = redis.call('HMGET', purgeProgress(), 'server', 'cursor')
  local page = redis.call('SCAN', stored[1] == server and stored[2] or '0', 'MATCH', state .. ':*', 'COUNT', ARGUMENTS)
  for _, key in ipairs(page[2]) do redis.call('UNLINK', key) end
  if page[1] ~= '0' then
    redis.call('HSET', purgeProgress(), 'server', server, 'cursor', page[1])
    return false
  end
  redis.call('HSET', state, 'evictions', evictions)
  redis.call('DEL', purgeProgress())
  return true
end
