-- Debezium's events and values. Each decoder takes a JSON value and gives text that the usual readers
-- take. What it cannot decode it leaves as it is, for them to reject.

-- DuckDB would read a long fraction as a float.
CREATE OR REPLACE TEMPORARY MACRO with_exact_numbers(line) AS
    regexp_replace(line, '([{,]\s*"[^"\\]*"\s*:\s*)(-?(\d{8,}\.\d+|\d+\.\d{9,}))(\s*[,}])', '\1"\2"\4', 'g');

-- A snapshot's read comes before a change at the same place, and a changed key is a deletion and then a creation.
CREATE OR REPLACE TEMPORARY MACRO log_position(origin, op) AS TRY_CAST(
    CASE
        WHEN origin.lsn IS NOT NULL THEN CAST(origin.lsn AS VARCHAR)
        ELSE nullif(regexp_extract(origin.file, '\.(\d+)$', 1), '')
            || lpad(CAST(origin.pos AS VARCHAR), 15, '0')
            || lpad(CAST(coalesce(origin."row", 0) AS VARCHAR), 10, '0')
    END || CASE op WHEN 'r' THEN '0' WHEN 't' THEN '1' WHEN 'd' THEN '2' ELSE '3' END
    AS DECIMAL(38, 0)
);

CREATE OR REPLACE TEMPORARY MACRO is_json_string(cell) AS starts_with(CAST(cell AS VARCHAR), '"');

CREATE OR REPLACE TEMPORARY MACRO json_integer(cell) AS
    CASE WHEN regexp_full_match(CAST(cell AS VARCHAR), '-?\d+') THEN TRY_CAST(CAST(cell AS VARCHAR) AS BIGINT) END;

-- As text, as bytes in base64 or hex, in an array, and in a map.
CREATE OR REPLACE TEMPORARY MACRO is_unavailable(cell) AS coalesce(
    (cell ->> '$') IN (
        '__debezium_unavailable_value',
        to_base64(encode('__debezium_unavailable_value')),
        lower(hex('__debezium_unavailable_value')),
        '["__debezium_unavailable_value"]',
        '["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]',
        '[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]',
        '{"__debezium_unavailable_value":"__debezium_unavailable_value"}'
    ),
    FALSE
);

CREATE OR REPLACE TEMPORARY MACRO twos_complement(digits) AS
    (CAST(CAST('0x' || left(digits, 16) AS UBIGINT) AS HUGEINT) - if(digits >= '8', 1::HUGEINT << 64, 0))
        * (1::HUGEINT << 64) + CAST('0x' || right(digits, 16) AS UBIGINT);

CREATE OR REPLACE TEMPORARY MACRO unscaled(digits) AS
    CASE WHEN length(digits) BETWEEN 2 AND 32 THEN twos_complement(lpad(digits, 32, if(digits >= '8', 'F', '0'))) END;

CREATE OR REPLACE TEMPORARY MACRO at_scale(digits, scale) AS CASE
    WHEN scale <= 0 THEN digits || repeat('0', -scale)
    ELSE regexp_replace(
        coalesce(nullif(left(digits, -scale), ''), '0') || '.' || right(repeat('0', scale) || digits, scale), '\.0+$', ''
    ) END;

-- The list names the number, which is otherwise worked out anew wherever it is used.
CREATE OR REPLACE TEMPORARY MACRO base64_decimal(written, scale) AS list_transform(
    list_transform([hex(TRY(from_base64(written)))], lambda digits: unscaled(digits)),
    lambda whole: if(whole < 0, '-', '') || at_scale(ltrim(CAST(whole AS VARCHAR), '-'), scale)
)[1];

-- A number with no fixed scale brings its own, so it needs no schema.
CREATE OR REPLACE TEMPORARY MACRO plain_cell(cell) AS CASE
    WHEN is_json_string(cell) THEN cell ->> '$'
    WHEN starts_with(CAST(cell AS VARCHAR), '{"scale":') THEN coalesce(
        base64_decimal(cell ->> 'value', CAST(TRY_CAST(cell ->> 'scale' AS SMALLINT) AS INTEGER)), cell ->> '$'
    )
    ELSE regexp_replace(cell ->> '$', '\.0$', '')
END;

CREATE OR REPLACE TEMPORARY MACRO decimal_cell(cell, scale) AS
    coalesce(CASE WHEN is_json_string(cell) THEN base64_decimal(cell ->> '$', scale) END, plain_cell(cell));

CREATE OR REPLACE TEMPORARY MACRO is_day(cell) AS json_integer(cell) BETWEEN -719162 AND 2932896;

-- `time.precision.mode=isostring` ends every date and time with a Z, although they have no zone.
CREATE OR REPLACE TEMPORARY MACRO zoneless_cell(cell) AS rtrim(cell ->> '$', 'Z');

CREATE OR REPLACE TEMPORARY MACRO date_cell(cell) AS CASE
    WHEN is_day(cell) THEN CAST(DATE '1970-01-01' + CAST(json_integer(cell) AS INTEGER) AS VARCHAR)
    ELSE regexp_replace(cell ->> '$', '^(\d{4}-\d\d-\d\d)Z$', '\1')
END;

CREATE OR REPLACE TEMPORARY MACRO timestamp_cell(cell, nanoseconds) AS coalesce(
    CASE
        WHEN json_integer(cell) = 9223372036825200000 THEN 'infinity'
        WHEN json_integer(cell) = -9223372036832400000 THEN '-infinity'
        WHEN nanoseconds = 1 THEN CAST(TRY(make_timestamp_ns(json_integer(cell))) AS VARCHAR)
        ELSE CAST(TRY(make_timestamp(json_integer(cell) * (nanoseconds // 1000))) AS VARCHAR)
    END,
    cell ->> '$'
);

CREATE OR REPLACE TEMPORARY MACRO time_cell(cell, nanoseconds) AS coalesce(
    CAST(TRY(to_microseconds(json_integer(cell) * nanoseconds // 1000)) AS VARCHAR), cell ->> '$'
);

-- Microseconds from 1979 to 2199. As milliseconds they would be past the year 9999.
CREATE OR REPLACE TEMPORARY MACRO is_microseconds(cell) AS
    json_integer(cell) BETWEEN 283996800000000 AND 7258118400000000
        OR json_integer(cell) IN (0, 9223372036825200000, -9223372036832400000);

CREATE OR REPLACE TEMPORARY MACRO may_be_base64(cell) AS
    regexp_full_match(cell ->> '$', '([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}([A-Za-z0-9+/]{2}|[A-Za-z0-9+/]=|==)');
