SELECT subject, metric, member, max(pos) >= {floor} AS is_fresh FROM {records} WHERE {IS_WORD} GROUP BY subject, metric, member
