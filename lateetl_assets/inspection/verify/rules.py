"""What a rule is, how it is applied, and the rules that facts and dimensions share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from lateetl_assets.errors import WarehouseError
from lateetl_assets.inspection.status import behind
from lateetl_assets.model.dimension_table import Lookup
from lateetl_assets.model.tables import StarTable
from lateetl_assets.warehouse.engine import Engine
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
    "ancestors",
    "aliases",
    "readable",
]
_WORST_SHOWN = 5


@dataclass(frozen=True)
class Rule:
    table: str
    name: RuleName
    # What the offences are, as a plural.
    problem: str
    # One row for each offence, whose `subject` says where to look.
    offences: Sql


@dataclass(frozen=True)
class Finding:
    """A rule that does not hold."""

    # The model's name for the table, or the name of a shared one such as dim_audit.
    table: str
    rule: RuleName
    problem: str
    count: int = 0
    # The keys with most offences, and how many each has.
    worst: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        if not self.count:
            return self.problem
        listed = "; ".join(f"{key} ({count:,})" if count > 1 else key for key, count in self.worst.items())
        more = "; ..." * (sum(self.worst.values()) < self.count)
        return f"{self.problem}: {self.count:,}. See {listed}{more}"


def findings(rules: Iterable[Rule], engine: Engine) -> list[Finding]:
    found: list[Finding] = []
    for rule in rules:
        # A table that cannot be read fails each of its rules in the same words.
        if (finding := _apply(rule, engine)) and finding not in found:
            found.append(finding)
    return found


def _apply(rule: Rule, engine: Engine) -> Finding | None:
    try:
        worst = engine.rows(template("inspection/worst_offences", offences=rule.offences, shown=_WORST_SHOWN))
    except WarehouseError as error:
        return Finding(rule.table, "readable", f"it cannot be read: {str(error).splitlines()[0]}")
    if not worst:
        return None
    return Finding(rule.table, rule.name, rule.problem, int(worst[0][2]), {row[0]: row[1] for row in worst})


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
