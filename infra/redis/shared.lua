-- Does one of the operations of core/ports/shared-values.ts on KEYS[1].
-- Request: operation, and its arguments by name, with numbers as strings. Reply: the number or the text that it gives.

local operations = {}

function operations.offer()
  redis.call('SET', state, request.text, 'NX', 'PX', request.keepMs)
  return redis.call('GET', state)
end

function operations.add()
  redis.call('SET', state, '0', 'NX', 'PX', request.keepMs)
  return redis.call('INCRBY', state, request.amount)
end

function operations.setShare()
  local share = state .. ':' .. request.holder
  redis.call('SET', state, '0', 'NX', 'PX', request.keepMs)
  local others = math.max(0, redis.call('GET', state) - (redis.call('GET', share) or 0))
  if others + request.amount <= tonumber(request.limit) then
    redis.call('INCRBY', state, string.format('%d', others + request.amount - redis.call('GET', state)))
    redis.call('SET', share, request.amount, 'PX', request.shareMs)
  end
  return others
end

function operations.advance()
  local stored = redis.call('GET', state)
  local lead = stored and stored - request.time
  if lead and lead >= 0 and lead <= tonumber(request.maxLeadMs) then return stored end
  redis.call('SET', state, request.time, 'PX', request.maxLeadMs)
  return request.time
end

return operations[request.operation]()
