-- What a partition remembers of ids, for one of three requests.
-- cursor: replies as HSCAN does, with a page of the older window.
-- filter (a name): replies with its bytes, or with nil.
-- forget (names): forgets some ids of both windows.

if request.cursor then return redis.call('HSCAN', oldIds, request.cursor, 'COUNT', 5000) end
if request.filter then return redis.call('HGET', idFilters, request.filter) end
callWithAll('HDEL', newIds, request.forget)
callWithAll('HDEL', oldIds, request.forget)
return 1
