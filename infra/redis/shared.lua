-- Sets KEYS[1] if it is absent, and optionally adds to it.
-- Request: first, keepMs, and optionally amount. Reply: the value.

redis.call('SET', state, request.first, 'NX', 'PX', request.keepMs)
if request.amount then redis.call('INCRBY', state, request.amount) end
return redis.call('GET', state)
