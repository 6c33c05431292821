-- Does nothing but what `eviction.lua` does before it.

return 1
