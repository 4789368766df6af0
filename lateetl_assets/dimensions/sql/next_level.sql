-- A path ends before it meets anybody for the second time, so a circle is gone round once.
SELECT path.$key, ancestor.$link_key AS ancestor_key, path.depth + 1 AS depth
FROM $paths AS path
JOIN $dimension AS ancestor ON ancestor.$key = path.ancestor_key
WHERE path.depth = $depth AND ancestor.$link_key > 0 AND NOT EXISTS (
    SELECT 1 FROM $paths AS met WHERE met.$key = path.$key AND met.ancestor_key = ancestor.$link_key
)
