-- Cells as the rows of history: each one's `value` at the cut, and what it `was` at the floor. Null stands for no cells.
SELECT name,
  '{"v":1,"cells":{' || string_agg('"' || cell || '":' || CAST(n AS STRING), ',') FILTER (WHERE n <> 0) || '}}' AS value,
  '{"v":1,"cells":{' || string_agg('"' || cell || '":' || CAST(was AS STRING), ',') FILTER (WHERE was <> 0) || '}}' AS was,
  bool_or(is_fresh) AS is_fresh
FROM {cells}
GROUP BY name
