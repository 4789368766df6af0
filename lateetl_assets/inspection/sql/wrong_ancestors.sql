-- A member's ancestors are itself and, one level further off, those of its parent.
WITH places AS (
    SELECT * FROM $places AS place
),

paths AS (
    SELECT _own_key, _current_key AS ancestor_key, 0 AS depth, 1 AS weight FROM places

    UNION ALL

    SELECT _own_key, ancestor_key, depth + 1, 1
    FROM places JOIN $bridge AS path ON path.$key = _parent_key AND path.ancestor_key <> _current_key

    UNION ALL

    SELECT _own_key, ancestor_key, depth, -1 FROM places JOIN $bridge AS path ON path.$key = _own_key
),

unmatched AS (
    SELECT _own_key FROM paths GROUP BY _own_key, ancestor_key, depth HAVING sum(weight) <> 0
)

SELECT version.$spelled AS subject FROM unmatched JOIN $dimension AS version ON version.$key = _own_key
