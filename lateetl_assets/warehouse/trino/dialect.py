"""What Trino needs spelled differently, beyond SQLGlot's own translation."""

import re
from collections.abc import Callable

from sqlglot import exp
from sqlglot.errors import UnsupportedError

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.sql import Sql, render, sql, text

_TIMESTAMPS = (exp.DataType.Type.TIMESTAMP, exp.DataType.Type.TIMESTAMPNTZ)
_RENAMED = {"arg_min_null": "min_by", "arg_max_null": "max_by", "nfc_normalize": "normalize"}
_DIGESTS: dict[type[Sql], str] = {exp.MD5: "md5", exp.SHA: "sha1", exp.SHA2: "sha256"}


def render_for_trino(statement: Sql, locate: Callable[[str], Sql | None] = lambda _: None) -> str:
    """`locate` gives what stands for a name that is not a plain table of the warehouse's schema.

    >>> render_for_trino(sql("SELECT CAST(a AS TIMESTAMP) + INTERVAL (b) SECOND"))
    'SELECT CAST("a" AS TIMESTAMP(6)) + (INTERVAL \\'1\\' SECOND * ("b"))'
    """
    whole = exp.Paren(this=statement.copy())
    steps = {step.alias.lower() for step in whole.find_all(exp.CTE)}
    # Children come first, so that a replacement is built from finished parts.
    for part in reversed(list(whole.walk())):
        if isinstance(part, exp.Table):
            if not part.db and part.name.lower() not in steps and (found := locate(part.name.lower())):
                part.replace(_under_the_name_of(part, found))
        elif (translated := _translate(part)) is not part:
            part.replace(translated)
    for kind in list(whole.find_all(exp.DataType)):
        # Trino's plain TIMESTAMP keeps only milliseconds.
        if kind.this in _TIMESTAMPS and not kind.expressions:
            kind.replace(exp.DataType.build("TIMESTAMP(6)", dialect="trino"))
    try:
        return render(whole.this, "trino")
    except UnsupportedError as error:
        raise WarehouseError(f"Trino has no such SQL: {error}") from error


def _under_the_name_of(table: exp.Table, relation: Sql) -> Sql:
    relation = exp.Subquery(this=relation.copy()) if isinstance(relation, exp.Query) else relation.copy()
    relation.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
    return relation


def _translate(part: Sql) -> Sql:
    match part:
        case exp.Anonymous(name="to_local"):
            return _moved(part.expressions[0], text("UTC"), part.expressions[1])
        case exp.Anonymous(name="to_utc"):
            return _to_utc(*part.expressions)
        case exp.Anonymous() if name := _RENAMED.get(part.name.lower()):
            return _call(name, *part.expressions)
        case exp.MD5() | exp.SHA() | exp.SHA2():
            digest = _call(_DIGESTS[type(part)], _call("to_utf8", part.this))
            return _call("lower", _call("to_hex", digest))
        case exp.DayOfWeek(this=day) | exp.Extract(this=exp.Var(name="DOW" | "DAYOFWEEK"), expression=day):
            return sql("($iso % 7)", iso=_call("day_of_week", day))
        case exp.Greatest() | exp.Least():
            return _extreme_without_nulls(part)
        case exp.Interval() if not isinstance(part.this, exp.Literal):
            one = exp.Interval(this=text("1"), unit=part.args["unit"])
            return sql("($one * $count)", one=one, count=part.this)
        case exp.Is(expression=exp.Boolean() as truth):
            # SQLGlot would drop the test, and so let a NULL through.
            test = sql("coalesce($value = $truth, false)", value=part.this, truth=truth)
            return exp.Not(this=test) if part.args.get("negate") else test
        case exp.ArgMax() | exp.ArgMin() if not part.args.get("include_nulls"):
            ranked = "CASE WHEN $value IS NOT NULL THEN $rank END"
            return type(part)(
                this=part.this.copy(), expression=sql(ranked, value=part.this, rank=part.expression)
            )
        case exp.RegexpLike(expression=exp.Literal() as pattern):
            pattern.replace(text(_with_braced_classes(pattern.name)))
        case exp.NullSafeEQ() | exp.NullSafeNEQ() if part.expression.find(exp.Column):
            # From such a join condition Trino 434 derives a dynamic filter, which can drop rows whose
            # value is NULL on both sides. Inside a function, it does not see the comparison.
            return exp.Coalesce(this=part.copy(), expressions=[exp.false()])
    return part


def _call(function: str, *arguments: Sql) -> Sql:
    """A function of Trino's own, which SQLGlot leaves as it is."""
    return exp.Anonymous(this=function, expressions=[each.copy() for each in arguments])


def _extreme_without_nulls(call: Sql) -> Sql:
    """One NULL makes Trino's result NULL, so each value falls back on the others."""
    values = [call.this, *call.expressions]
    return _call(call.key, *(_call("coalesce", each, *values) for each in values))


def _with_braced_classes(pattern: str) -> str:
    r"""Trino would read `\pL` as two letters, and not as any letter."""
    return re.sub(r"(\\[pP])([A-Z])|\\.", lambda at: f"{at[1]}{{{at[2]}}}" if at[1] else at[0], pattern)


def _moved(time: Sql, zone: Sql, other_zone: Sql) -> Sql:
    return exp.cast(_call("at_timezone", _call("with_timezone", time, zone), other_zone), "TIMESTAMP")


def _to_utc(time: Sql, zone: Sql) -> Sql:
    """Of an hour that comes twice, Trino means the first, and DuckDB the second."""
    utc = text("UTC")
    tomorrow = _moved(sql("$time + INTERVAL 1 DAY", time=time), zone, utc)
    second = sql("$tomorrow - INTERVAL 1 DAY", tomorrow=tomorrow)
    return sql(
        "CASE WHEN $back = $time THEN $second ELSE $first END",
        back=_moved(second, utc, zone),
        time=time,
        second=second,
        first=_moved(time, zone, utc),
    )
