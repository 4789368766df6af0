"""Reading a statement that writes: which rows it replaces, and what it puts in one column."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from lateetl_assets.warehouse.sql import Sql, node, sql


def target_of(statement: Sql) -> str | None:
    if not isinstance(statement, exp.Insert | exp.Delete | exp.Update | exp.Merge):
        return None
    return str(statement.this.find(exp.Table).name)


def rows_added_by(statement: Sql) -> Sql | None:
    """The rows of an INSERT, under the names that they will have."""
    if not isinstance(statement, exp.Insert):
        return None
    names = [node(each.name).this for each in statement.this.expressions]
    rows = exp.Subquery(
        this=statement.expression, alias=exp.TableAlias(this=exp.to_identifier("added"), columns=names)
    )
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=rows))


def tables_in(statement: Sql) -> set[str]:
    return {table.name for table in statement.find_all(exp.Table)}


def rows_replaced_by(statement: Sql, copy: str | None = None) -> Sql | None:
    """The stored rows that it would update or delete, read from a `copy` of them if there is one."""
    if isinstance(statement, exp.Insert):
        return None
    if isinstance(statement, exp.Merge):
        applies = [each.args.get("condition") or True for each in _whens(statement) if each.args["matched"]]
        matches = sql("SELECT 1 WHERE $on AND any_of($applies)", on=statement.args["on"], applies=applies)
        matches.set("from_", exp.From(this=statement.args["using"].copy()))
        condition: Sql = exp.Exists(this=matches)
    else:
        condition = clause.this if (clause := statement.args.get("where")) else exp.true()
    query, target = "SELECT * FROM $rows AS $name WHERE $condition", statement.this
    return sql(query, rows=copy or target.name, name=target.alias_or_name, condition=condition)


def pass_through(statement: Sql, column: str, function: Callable[[Sql], Sql]) -> None:
    """Make it apply a function to this column of every row that it writes, named there or not."""
    for action in _actions(statement):
        if isinstance(action, exp.Update):
            _in_update(action, exp.column(column, statement.this.alias or None, quoted=True), function)
        elif isinstance(action, exp.Insert):
            _in_insert(action, column, function)


def _whens(merge: exp.Merge) -> list[exp.When]:
    return list(merge.args["whens"].expressions)


def _actions(statement: Sql) -> Iterator[Sql]:
    if isinstance(statement, exp.Merge):
        yield from (each.args["then"] for each in _whens(statement))
    else:
        yield statement


def _in_update(update: exp.Update, stored: exp.Column, function: Callable[[Sql], Sql]) -> None:
    for assignment in update.expressions:
        if assignment.this.name == stored.name:
            assignment.set("expression", function(assignment.expression))
            return
    update.append("expressions", exp.EQ(this=node(stored.name), expression=function(stored)))


def _in_insert(insert: exp.Insert, column: str, function: Callable[[Sql], Sql]) -> None:
    names = [each.name for each in insert.this.expressions]
    # That of a MERGE has a list of values in place of a query.
    is_listed = isinstance(insert.expression, exp.Tuple)
    source = insert.expression if is_listed else rows_added_by(insert)
    assert source
    pairs = zip(names, source.expressions if is_listed else map(node, names), strict=True)
    source.set("expressions", [function(value) if name == column else value for name, value in pairs])
    insert.set("expression", source)
