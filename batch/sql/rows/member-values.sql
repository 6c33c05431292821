-- Members' states as history has them.
SELECT subject, metric, member,
  concat('{"v":1,"on":', CAST(is_on AS STRING), ',"time":', CAST(ms AS STRING), ',"since":', CAST(since AS STRING), '}') AS value
FROM {members}
