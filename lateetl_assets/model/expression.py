"""The SQL that a model may hold. It computes from rows, and can neither run code nor read files."""

from typing import Annotated

import sqlglot
from pydantic import AfterValidator
from sqlglot import exp

from lateetl_assets.model.base import choices

# DuckDB has a thousand functions and gains more, so the safe ones are listed and not the others.
FUNCTIONS = frozenset(
    """
    cast try_cast try case if coalesce ifnull nullif greatest least
    abs ceil ceiling floor round round_even trunc sign sqrt cbrt pow power exp ln log log2 log10 mod pi
    sin cos tan asin acos atan atan2 degrees radians isnan isinf isfinite
    lower upper length len trim ltrim rtrim left right substr substring concat concat_ws replace translate
    reverse lpad rpad contains starts_with ends_with prefix suffix position strpos instr split_part
    string_split str_split split strip_accents nfc_normalize ascii unicode chr format printf md5 sha1 sha256
    hex url_decode url_encode regexp_matches regexp_full_match regexp_extract regexp_extract_all
    regexp_replace regexp_split_to_array list_value list_contains list_extract array_to_string
    json_extract json_extract_string json_array_length json_valid
    date strptime try_strptime strftime make_date make_time make_timestamp to_timestamp epoch epoch_ms
    epoch_us date_trunc datetrunc date_part datepart extract date_diff datediff date_sub date_add time_bucket
    last_day timezone year quarter month week day hour minute second dayofweek isodow dayofyear dayname
    monthname isoyear to_years to_months to_weeks to_days to_hours to_minutes to_seconds
    """.split()  # noqa: SIM905
)
AGGREGATES = frozenset(
    """
    count sum avg min max arg_min arg_max any_value bool_and bool_or string_agg exists unnest
    row_number rank dense_rank lag lead first_value last_value
    """.split()  # noqa: SIM905
)
_OF_THE_MOMENT = ("current_", "localtime", "session_user")


def parse_expression(text: str) -> exp.Expr:
    """A `derive` or a `filter`: one value from one row, the same whenever it is computed.

    >>> parse_expression("quantity * price").sql()
    'quantity * price'
    """
    expression = _parse(text, FUNCTIONS)
    beyond_a_row = (exp.Query, exp.Table, exp.Window, exp.Star, exp.Placeholder, exp.Parameter, exp.Lambda)
    is_value = isinstance(expression, exp.Condition | exp.Interval | exp.AtTimeZone)
    if not is_value or expression.find(*beyond_a_row, exp.PositionalColumn):
        raise ValueError(f"{text!r} must be one value computed from one row, such as quantity * price")
    return expression


def _checked(text: str) -> str:
    if text:
        parse_expression(text)
    return text


Expression = Annotated[str, AfterValidator(_checked)]


def parse_query(text: str, *, any_function: bool = False) -> exp.Expr:
    """One SELECT over the warehouse's tables. Only a program's own query may call any function."""
    query = _parse(text, None if any_function else FUNCTIONS | AGGREGATES)
    if not isinstance(query, exp.Query) or query.find(exp.Into, exp.DML, exp.DDL, exp.Command):
        raise ValueError("the query must be one SELECT")
    for table in query.find_all(exp.Table):
        # DuckDB takes a table with a name like sales.csv for a file.
        is_plain = all(isinstance(part, exp.Identifier) and part.name.isidentifier() for part in table.parts)
        if not is_plain or table.name.lower() in ("csv", "tsv", "json", "jsonl", "ndjson", "parquet", "gz"):
            raise ValueError(f"{table.sql('duckdb')} is not a table's name. Write it like staging.orders")
    return query


def parse_table(name: str) -> exp.Expr:
    """A source's `table`, as the query that reads it."""
    query = parse_query(f"SELECT * FROM {name}")
    table = query.find(exp.Table)
    if table is None or table.alias or query != exp.select("*").from_(table):
        raise ValueError(f"{name!r} is not a table's name. Write it like staging.orders")
    return query


def _parse(text: str, allowed: frozenset[str] | None) -> exp.Expr:
    try:
        statements = [statement for statement in sqlglot.parse(text, dialect="duckdb") if statement]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise ValueError(f"{text!r} is not SQL: {str(error).splitlines()[0]}") from None
    if len(statements) != 1:
        raise ValueError(f"{text!r} must be one piece of SQL")
    for part in statements[0].walk():
        if isinstance(part, exp.Func) and allowed is not None:
            _check_call(part, text, allowed)
        if isinstance(part, exp.In) and part.args.get("field"):
            raise ValueError(f"{text!r} must list the values after IN, in brackets")
    return statements[0]


def _check_call(call: exp.Expr, text: str, allowed: frozenset[str]) -> None:
    if isinstance(call, exp.Anonymous):
        name = call.name.lower()
    elif "start" in call.meta:
        name = text[call.meta["start"] : call.meta["end"] + 1].strip('"').lower()
    else:
        # SQLGlot also makes a call of syntax such as CASE, AND or ->>, which leaves no name in the text.
        name = call.sql("duckdb").partition("(")[0].lower()
        is_syntax = isinstance(call, exp.Binary | exp.Case | exp.If | exp.Cast | exp.Array)
        if is_syntax or not name.isidentifier():
            return
    if name in ("now", "today", "random", "uuid") or name.startswith(_OF_THE_MOMENT):
        raise ValueError(f"{name} would give another result each time that the same row is loaded")
    if name not in allowed:
        raise ValueError(
            f"{name}() is not a function that a model may call. {choices(name, sorted(allowed))}"
        )
