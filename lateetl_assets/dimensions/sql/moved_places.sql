-- Those whom the bridge has in another place, and those whom it has under them. Whoever is newly under
-- one of them has moved too, or was under somebody who has.
WITH places AS (
    SELECT * FROM $places AS place
),

moved AS (
    SELECT _own_key, _current_key
    FROM places
    LEFT JOIN $bridge AS itself ON itself.$key = _own_key AND itself.depth = 0
    LEFT JOIN $bridge AS parent ON parent.$key = _own_key AND parent.depth = 1
    WHERE itself.ancestor_key IS DISTINCT FROM _current_key OR parent.ancestor_key IS DISTINCT FROM _parent_key
)

SELECT _own_key, _current_key FROM moved

UNION

SELECT places._own_key, places._current_key
FROM moved
JOIN $bridge AS below ON below.ancestor_key = moved._own_key
JOIN places ON places._own_key = below.$key
