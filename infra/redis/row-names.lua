-- One page of the rows that an epoch has changed.
-- Request: epoch, cursor. Reply: as SSCAN's.

return redis.call('SSCAN', rowNames(request.epoch), request.cursor, 'COUNT', ARGUMENTS)
