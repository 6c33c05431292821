-- Cached history rows. With keepMs, each one that is found stays for that long from now.
-- Request: rows, and optionally keepMs. Reply: a value or nil for each row.

local values = {}
for index, row in ipairs(request.rows) do
  if request.keepMs then
    values[index] = redis.call('GETEX', cachedRow(row), 'PX', request.keepMs)
  else
    values[index] = redis.call('GET', cachedRow(row))
  end
end
return values
