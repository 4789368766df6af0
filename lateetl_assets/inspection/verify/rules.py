"""What a rule is, and the rules that facts and dimensions share."""

from dataclasses import dataclass
from typing import Literal

from lateetl_assets.inspection.status import behind
from lateetl_assets.model.lookups import Lookup
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.sql import Hole, Sql, Value, constant, sql, template
from lateetl_assets.warehouse.state import State

RuleName = Literal[
    "accounting",
    "totals",
    "grain",
    "joins",
    "dates",
    "versions",
    "profiles",
    "arrivals",
    "indicators",
    "unique_keys",
    "special_members",
    "intervals",
    "current",
    "members",
    "attributes",
    "weights",
    "outriggers",
    "readable",
]


@dataclass(frozen=True)
class Rule:
    table: str
    name: RuleName
    # What the offences are, as a plural.
    problem: str
    # One row for each offence, whose `subject` says where to look.
    offences: Sql


def offences(rows: Value, subject: Value, condition: str, /, **holes: Hole) -> Sql:
    query = "SELECT $subject AS subject FROM $rows AS suspect WHERE $condition"
    return sql(query, subject=subject, rows=rows, condition=sql(condition, **holes))


def unique_keys(owner: str, table: str, key: str) -> Rule:
    repeated = template("inspection/repeated_keys", table=table, key=key)
    return Rule(owner, "unique_keys", f"keys of {table} that are empty or on several rows", repeated)


def finds_one(owner: str, label: str, rows: Value, key: str, target: Value, target_key: str) -> Rule:
    """The plain join neither drops nor doubles a row."""
    unmatched = template(
        "inspection/unmatched_keys", rows=rows, key=key, target=target, target_key=target_key
    )
    return Rule(owner, "joins", f"rows of {label} whose {key} does not find exactly one row", unmatched)


def is_seen(table: StarTable, lookup: Lookup, state: State, audit_key: str) -> Sql:
    """Whether the table has caught up with a row of the one that it looks things up in.

    A table that is behind is still held to the rows that have not changed since its last load.
    """
    if lookup.target.name not in behind(table, state):
        return constant(True)
    return sql("$audit_key < $seen", audit_key=audit_key, seen=state.of(table.name).seen_key)
