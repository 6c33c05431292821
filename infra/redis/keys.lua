-- Put before every script. Each of KEYS is a partition's state, and ends in a hash tag. Every other key of the partition
-- is built on it here, and so lies in the same cluster slot. ARGV[1] is the request, as JSON.
-- Positions travel as strings: Lua would print them with too few digits.

local request = cjson.decode(ARGV[1])

local state, floorEntries, newIds, oldIds, idFilters, retiredEpochs
local function enter(key)
  state, floorEntries, retiredEpochs = key, key .. ':floor', key .. ':retired'
  newIds, oldIds, idFilters = key .. ':ids', key .. ':old-ids', key .. ':id-filters'
end
enter(KEYS[1])
-- In a cluster one more key follows the states. It is never used.
local stateCount = string.sub(KEYS[#KEYS], -1) == '}' and #KEYS or #KEYS - 1

local function rowPrefix(epoch) return state .. ':' .. epoch .. ':r:' end
local function rowNames(epoch) return state .. ':' .. epoch .. ':rows' end
local function epochEntries(epoch) return state .. ':' .. epoch .. ':entries' end
local function sortedNames(epoch) return state .. ':' .. epoch .. ':sorted' end
local function board(epoch, name) return state .. ':' .. epoch .. ':b:' .. name end
local function boardNames(epoch) return state .. ':' .. epoch .. ':boards' end

-- Lua can pass only some thousands of arguments in one call.
local ARGUMENTS = 1000

local function callWithAll(command, key, list)
  for first = 1, #list, ARGUMENTS do
    redis.call(command, key, unpack(list, first, math.min(first + ARGUMENTS - 1, #list)))
  end
end

local function split(text)
  local parts = {}
  for part in string.gmatch(text, '[^,]+') do parts[#parts + 1] = part end
  return parts
end
