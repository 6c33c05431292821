-- Gives a partition with no state its first one.
-- Request: floor, entries (name, value, ...), catchUpTo. Reply: 1 if it has one now, 0 if the call must be repeated.

if hasState() then return 1 end
if not createState() then return 0 end
redis.call('HSET', state, 'checkpoint', request.floor, 'epochs', request.floor, 'catchUpTo', request.catchUpTo,
  'asOf', '0', 'idsOpenedAt', '0')
callWithAll('HSET', floorEntries, request.entries)
return 1
