-- Dates and times as people write them. Each step gives NULL for text that it does not understand.

-- Most values are like this, and are spared the steps below.
CREATE OR REPLACE TEMPORARY MACRO iso_time(written) AS
CASE
    WHEN regexp_full_match(written, '[1-9]\d{3}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?')
    THEN TRY_CAST(written AS TIMESTAMP)
END;

-- The three parts of the date stay in their written order, which only the whole column can explain.
CREATE OR REPLACE TEMPORARY MACRO time_parts(written) AS
CASE WHEN iso_time(written) IS NULL THEN regexp_extract(
    regexp_replace(
        regexp_replace(
            translate(lower(written), '年月日' || chr(160) || chr(8239), '--   '),
            '^(\d{4})(\d\d)(\d\d)[t _]?(\d\d)(\d\d)(\d\d)', '\1-\2-\3 \4:\5:\6'
        ),
        '^(\d{4})(\d\d)(\d\d)($|[t ])', '\1-\2-\3\4'
    ),
    '^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?'
    || '(\d{4}|\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(?:of )?'
    || '(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{4}|\d\d?)\.? ?'
    || '(?:(?:[t_ ]|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *(?:([ap])\.?m\.?)?'
    || ' *(z|utc|gmt|(?:utc|gmt)?[-+](?:[01]?\d)(?::?[0-5]\d)?)?)?$',
    ['a', 'mark', 'b', 'c', 'hours', 'minutes', 'seconds', 'fraction', 'half', 'zone']
) END;

CREATE OR REPLACE TEMPORARY MACRO month_named(name) AS
month(try_strptime(replace(name, 'sept ', 'sep '), ['%b ', '%B ']));

CREATE OR REPLACE TEMPORARY MACRO date_of(year, month, day) AS
CASE WHEN length(year) = 4 AND year <> '0000' THEN TRY_CAST(year || '-' || month || '-' || day AS DATE) END;

-- `first` is 'day' or 'month'. With NULL, a date is read only where the order makes no difference.
CREATE OR REPLACE TEMPORARY MACRO date_in(parts, first) AS
CASE
    WHEN parts.a >= 'a' THEN date_of(parts.c, month_named(parts.a || ' '), parts.b)
    WHEN parts.b >= 'a' AND length(parts.a) = 4 THEN date_of(parts.a, month_named(parts.b || ' '), parts.c)
    WHEN parts.b >= 'a' THEN date_of(parts.c, month_named(parts.b || ' '), parts.a)
    WHEN length(parts.a) = 4 THEN date_of(parts.a, parts.b, if(length(parts.c) <= 2, parts.c, NULL))
    WHEN first = 'day' THEN date_of(parts.c, parts.b, parts.a)
    WHEN first = 'month' THEN date_of(parts.c, parts.a, parts.b)
    WHEN TRY_CAST(parts.a AS INTEGER) > 12 THEN date_of(parts.c, parts.b, parts.a)
    WHEN TRY_CAST(parts.b AS INTEGER) > 12 OR ltrim(parts.a, '0') = ltrim(parts.b, '0')
        THEN date_of(parts.c, parts.a, parts.b)
END;

CREATE OR REPLACE TEMPORARY MACRO whole(digits) AS coalesce(TRY_CAST(digits AS BIGINT), 0);

CREATE OR REPLACE TEMPORARY MACRO clock_in(parts) AS
CASE
    WHEN whole(parts.hours) <= if(parts.half = '', 23, 12)
        AND whole(parts.minutes) <= 59 AND whole(parts.seconds) <= 59
    THEN to_hours(if(parts.half = '', whole(parts.hours), whole(parts.hours) % 12 + if(parts.half = 'p', 12, 0)))
        + to_minutes(whole(parts.minutes))
        + to_microseconds(whole(parts.seconds) * 1000000 + whole(rpad(parts.fraction, 6, '0')))
END;

CREATE OR REPLACE TEMPORARY MACRO offset_in(parts) AS
CASE
    WHEN parts.zone <> '' THEN if(contains(parts.zone, '-'), -1, 1) * (
        to_hours(whole(regexp_extract(parts.zone, '[-+](\d\d??)(:?\d\d)?$', 1)))
        + to_minutes(whole(regexp_extract(parts.zone, '\d:?(\d\d)$', 1)))
    )
END;

CREATE OR REPLACE TEMPORARY MACRO has_nanoseconds(parts) AS length(rtrim(parts.fraction, '0')) > 6;

-- Excel counts days from 1900, and five digits span 1927 to 2173. A time is kept to the second.
CREATE OR REPLACE TEMPORARY MACRO serial_time(written) AS
CASE
    WHEN regexp_full_match(written, '[1-9]\d{4}([.,]\d+)?')
    THEN TIMESTAMP '1899-12-30' + to_seconds(round(TRY_CAST(replace(written, ',', '.') AS DOUBLE) * 86400))
END;

CREATE OR REPLACE TEMPORARY MACRO usual_time(written, parts, spelling, may_be_serial) AS
coalesce(
    iso_time(written),
    date_in(parts, spelling) + clock_in(parts),
    CASE WHEN may_be_serial THEN serial_time(written) END
);

-- strptime alone would take 24 for the year 24, and the word `epoch` for 1970. A cell that held a date
-- as such was never written in the format.
CREATE OR REPLACE TEMPORARY MACRO formatted_time(written, date_format, is_typed) AS
CASE
    WHEN regexp_matches(written, '\d') AND NOT (is_typed AND contains(written, '-'))
        AND year(try_strptime(written, date_format)) BETWEEN 1000 AND 9999
    THEN CAST(try_strptime(written, date_format) AS TIMESTAMP)
END;

CREATE OR REPLACE TEMPORARY MACRO unix_time(written) AS
CASE
    WHEN regexp_full_match(written, '-?\d{1,10}(\.\d{1,6})?')
    THEN make_timestamp(CAST(CAST(written AS DECIMAL(30, 6)) * 1000000 AS BIGINT))
END;

-- What one value tells of its column's spelling.
CREATE OR REPLACE TEMPORARY MACRO time_clue(written, parts) AS
CASE
    WHEN parts IS NULL AND written IS NOT NULL THEN 'dated'
    WHEN serial_time(written) IS NOT NULL THEN 'serial'
    WHEN coalesce(parts.a, '') = '' THEN NULL
    WHEN (parts.a >= 'a' OR length(parts.a) < 4) AND length(parts.c) = 2 THEN 'short year'
    WHEN parts.a >= 'a' OR parts.b >= 'a' OR length(parts.a) = 4 THEN 'dated'
    WHEN date_of(parts.c, parts.b, parts.a) <> date_of(parts.c, parts.a, parts.b)
        THEN if(starts_with(parts.mark, '.'), 'either.', 'either/')
    WHEN ltrim(parts.a, '0') = ltrim(parts.b, '0') THEN 'dated'
    WHEN date_of(parts.c, parts.b, parts.a) IS NOT NULL THEN 'day'
    WHEN date_of(parts.c, parts.a, parts.b) IS NOT NULL THEN 'month'
END;
