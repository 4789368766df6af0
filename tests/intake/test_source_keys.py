"""What a model may say about a source, and the SQL that it may hold."""

import pytest

from lateetl_assets.model.expression import parse_expression
from lateetl_assets.model.source import Source


@pytest.mark.parametrize(
    "expression",
    [
        "CASE WHEN a IN ('x', 'y') AND a NOT LIKE 'z%' THEN upper(left(a, 1)) ELSE nullif(a, '') END",
        "CAST(strptime('1.2.2024', '%d.%m.%Y') AS DATE) + INTERVAL 1 DAY",
        "split_part(a, '-', 2) || regexp_extract(a, '(\\d+)', 1) || a[1:2] || trim(a) || substr(a, 2)",
        "date_diff('day', DATE '2024-01-01', date_trunc('month', TIMESTAMP '2024-03-05')) * 2 // 7",
        "extract(year FROM DATE '2024-01-01') BETWEEN 1 AND 2 OR a ~ 'x' OR a IS DISTINCT FROM 'b'",
        "if(position('x' IN a) > 0, round(1.25, 1), greatest(1, 2))::text",
        "('{}' ->> 'k') IS NULL",
    ],
)
def test_an_allowed_expression_gives_what_duckdb_gives(dock, expression):
    [(expected,)] = dock.engine.local.execute(
        f"SELECT ({expression})::text FROM (SELECT 'x-1' AS a)"
    ).fetchall()
    assert dock.read("a\nx-1\n", {"a": "text", "b": ("text", {"derive": expression})})["b"] == [expected]


@pytest.mark.parametrize(
    "expression",
    [
        *("(SELECT 1)", "a IN (FROM t)", "a IN t", "read_text('x')", "getenv('HOME')", "a.getenv()"),
        *("now()", "current_date", "current_user", "random()", "uuid()", "nextval('s')", "sum(a)"),
        *("row_number() OVER ()", "unnest([1])", "*", "COLUMNS('a')", "#1", "?", "a AS b", "a; b", "a +", ""),
        *("DROP TABLE t", "current_setting('threads')", "'a", "(" * 5000),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_a_mistake(expression):
    with pytest.raises(ValueError, match=r"."):
        parse_expression(expression)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"query": "DELETE FROM t"}, "one SELECT"),
        ({"query": "SELECT * FROM read_csv('a.csv')"}, "read_csv"),
        ({"query": "SELECT * FROM 'a.csv'"}, "not a table's name"),
        ({"table": "a.csv"}, "not a table's name"),
        ({"table": "t WHERE x"}, "not a table's name"),
        ({"table": "t", "sheet": "a"}, "sheet is for files"),
        ({"cursor": "id"}, "for a table or a query"),
        ({"table": "t", "look_back": "1h"}, "needs a cursor"),
        ({"files": "../*.csv"}, "not inside the landing folder"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"delimiter": "::"}, "one character"),
        ({"date_format": "DD/MM/YYYY"}, "not a date format"),
        ({"date_format": "%d/%Q"}, "not a date format"),
    ],
)
def test_a_wrong_source(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Source(**keys)
