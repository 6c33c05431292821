-- Gives a partition with no state its first one.
-- Request: floor, entries (name, value, ...), catchUpTo.

if redis.call('EXISTS', state) == 1 then return 0 end
redis.call('HSET', state, 'checkpoint', request.floor, 'epochs', request.floor, 'catchUpTo', request.catchUpTo,
  'asOf', '0', 'idsOpenedAt', '0')
callWithAll('HSET', floorEntries, request.entries)
return 1
