-- Put before every script. KEYS[1] is a partition's state, and ends in a hash tag. Every other key of the partition
-- is built on it here, and so lies in the same cluster slot. ARGV[1] is the request, as JSON.
-- Positions travel as strings: Lua would print them with too few digits.

local state = KEYS[1]
local request = cjson.decode(ARGV[1])

local floorEntries = state .. ':floor'
local newIds = state .. ':ids'
local oldIds = state .. ':old-ids'
local retiredEpochs = state .. ':retired'
local function rowPrefix(epoch) return state .. ':' .. epoch .. ':r:' end
local function rowNames(epoch) return state .. ':' .. epoch .. ':rows' end
local function epochEntries(epoch) return state .. ':' .. epoch .. ':entries' end
local function cachedRow(row) return state .. ':cache:' .. row end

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
