-- Numbers as people write them. Each step gives NULL for text that it does not understand.

-- Drops a currency sign, and turns (5), 5- and +5 into the plain forms.
CREATE OR REPLACE TEMPORARY MACRO bare_number(written) AS
CASE WHEN regexp_full_match(written, '-?[\d.,]*') THEN written ELSE regexp_replace(
    regexp_replace(
        regexp_replace(
            translate(
                lower(written),
                '０１２３４５６７８９．，－−–’' || chr(160) || chr(8239) || chr(8201),
                '0123456789.,---''   '
            ),
            '^([-+(]?) *[$€£¥₹] *| *[$€£¥₹] *([-)]?)$', '\1\2'
        ),
        '^(?:\( *([\d.,].*?) *\)|([\d.,].*?) ?-|- ([\d.,].*))$', '-\1\2\3'
    ),
    '^\+([\d.,])', '\1'
) END;

CREATE OR REPLACE TEMPORARY MACRO with_point(bare) AS
CASE
    WHEN regexp_full_match(bare, '-?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?') THEN bare
    WHEN regexp_full_match(
        bare, '-?[1-9](\d{0,2}((,\d{3})+|( \d{3})+|(''\d{3})+)|\d?(,\d\d)+,\d{3})(\.\d*)?'
    ) THEN translate(bare, ', ''', '')
END;

CREATE OR REPLACE TEMPORARY MACRO with_comma(bare) AS with_point(translate(bare, '.,', ',.'));

-- 1.234 and 1,234 are numbers under either decimal mark.
CREATE OR REPLACE TEMPORARY MACRO has_either_mark(bare) AS regexp_full_match(bare, '-?[1-9]\d{0,2}[.,]\d{3}');

CREATE OR REPLACE TEMPORARY MACRO plain_number(bare, mark) AS
CASE
    WHEN mark = '.' THEN with_point(bare)
    WHEN mark = ',' THEN with_comma(bare)
    WHEN NOT has_either_mark(bare) THEN coalesce(with_point(bare), with_comma(bare))
END;

-- What one value tells of its column's decimal mark.
CREATE OR REPLACE TEMPORARY MACRO number_clue(bare) AS
CASE
    WHEN NOT (contains(bare, '.') OR contains(bare, ',')) THEN NULL
    WHEN has_either_mark(bare) THEN if(contains(bare, '.'), 'either.', 'either,')
    WHEN with_point(bare) IS NOT NULL THEN '.'
    WHEN with_comma(bare) IS NOT NULL THEN ','
END;

CREATE OR REPLACE TEMPORARY MACRO exponent_of(plain) AS coalesce(TRY_CAST(split_part(plain, 'e', 2) AS INTEGER), 0);

-- The place of the last digit written: 2 for 1.50, and -2 for 1.5e3.
CREATE OR REPLACE TEMPORARY MACRO decimals_written(plain) AS
length(split_part(split_part(plain, 'e', 1), '.', 2)) - exponent_of(plain);

-- Whether a digit other than 0 stands past the last place that a type holds.
CREATE OR REPLACE TEMPORARY MACRO has_more_decimals(plain, places) AS
CASE
    WHEN NOT contains(plain, 'e') AND instr(plain || '.', '.') + places >= strlen(plain) THEN FALSE
    WHEN regexp_matches(plain, '^[-0.]*(e|$)') THEN FALSE
    ELSE decimals_written(plain) - length(regexp_extract(replace(plain, '.', ''), '(0*)(e|$)', 1)) > places
END;

-- Excel saves a number of 12 digits or more as 1.23457E+11, and the other digits are gone.
CREATE OR REPLACE TEMPORARY MACRO has_lost_digits(plain) AS
if(contains(plain, 'e'), contains(plain, '.') AND exponent_of(plain) >= 11 AND decimals_written(plain) < 0, FALSE);
