-- Each chain goes on as far as the one that starts at its end. `_newest` is its newest alias so far.
SELECT
    chain.$key,
    coalesce(onward.$to, chain.$to) AS $to,
    greatest(chain._newest, coalesce(onward._newest, 0)) AS _newest,
    onward._newest IS NOT NULL AS _may_go_on
FROM $chains AS chain
LEFT JOIN $chains AS onward ON all_of(onward.$key = chain.$compared_to)
