-- Caches history rows.
-- Request: rows (name, value, ...), keepMs.

for at = 1, #request.rows, 2 do
  redis.call('SET', cachedRow(request.rows[at]), request.rows[at + 1], 'PX', request.keepMs)
end
return 1
