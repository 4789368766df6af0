"""Which checks a table has. One that its model could never fail is left out."""

from collections.abc import Iterator
from functools import partial

from lateetl_assets.inspection.checks import expectations, invariants, members, rows
from lateetl_assets.inspection.checks.check import Check, Gauge
from lateetl_assets.inspection.selections import links_to
from lateetl_assets.model.lookups import Link
from lateetl_assets.model.quality import Limit, by_check_name, check_name
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import DimensionTable, FactTable, StarTable
from lateetl_assets.schema.waiting import can_queue

# A check's name, its description, its limit and what measures it.
Candidate = tuple[str, str, Limit, Gauge]


def checks_of(star: Star, table: StarTable) -> list[Check]:
    own = _of_fact(table) if isinstance(table, FactTable) else _of_dimension(star, table)
    candidates = (*_of_deliveries(table), *_of_lookups(table), *own, *_of_expectations(table))
    return [
        Check(table, check_name(name), description, limit.severity, gauge)
        for name, description, limit, gauge in candidates
        if limit.severity != "off"
    ]


def _of_deliveries(table: StarTable) -> Iterator[Candidate]:
    limits = table.declared.checks
    yield "refused_files", "No file stands refused.", limits.refused_files, rows.refused_files
    gauge: Gauge = partial(rows.rejects, limits.rejects.max_rate)
    yield "rejects", "The rate of rejected rows that are still in their files.", limits.rejects, gauge
    gauge = partial(rows.indicators, limits.indicators)
    yield "indicators", "The rate of each indicator of dim_audit.", limits.indicators, gauge


def _of_lookups(table: StarTable) -> Iterator[Candidate]:
    limits = table.declared.checks
    unknown, inferred = limits.unknown_members, limits.inferred_members
    for lookup in table.lookups:
        name = lookup.name
        if members.can_be_unknown(lookup):
            max_rate = unknown.references.get(name, unknown.max_rate)
            gauge: Gauge = partial(members.unknown_members, lookup, max_rate)
            yield f"unknown_{name}", f"The rate of rows whose {name} is Unknown.", unknown, gauge
        if isinstance(lookup, Link) and lookup.policy.may("infer"):
            max_rate = inferred.references.get(name, inferred.max_rate)
            gauge = partial(members.inferred_members, lookup, max_rate)
            yield f"inferred_{name}", f"The rate of rows whose {name} is inferred.", inferred, gauge
    if can_queue(table):
        gauge = partial(members.queue, limits.queue)
        yield "queue", "The size of the queue, and the age of its oldest row.", limits.queue, gauge
    if any(lookup.may_discard for lookup in table.lookups):
        gauge = partial(rows.discards, limits.discards.max_rate)
        yield "discards", "The rate of rows that a policy discarded.", limits.discards, gauge


def _of_fact(fact: FactTable) -> Iterator[Candidate]:
    limits = fact.declared.checks
    description = "Every row received is in exactly one state."
    yield "accounting", description, limits.accounting, invariants.accounting
    if fact.declared.append_only:
        return
    for kind, limit in (("conflicts", limits.conflicts), ("held_back", limits.held_back)):
        _, words = rows.MARKED[kind]
        yield kind, f"{words}.", limit, partial(rows.marked_facts, fact, kind, limit.max_rows)


def _of_dimension(star: Star, dimension: DimensionTable) -> Iterator[Candidate]:
    limits = dimension.declared.checks
    description = "Each member's versions cover all time, with no overlap."
    yield "intervals", description, limits.intervals, invariants.intervals
    if any(link.policy.may("infer") for _, link in links_to(star, dimension)):
        gauge = partial(members.overdue_members, dimension, limits.overdue_members.max_age)
        yield "overdue_members", "No inferred member has waited too long.", limits.overdue_members, gauge


def _of_expectations(table: StarTable) -> Iterator[Candidate]:
    for name, each in by_check_name(table.declared.expectations).items():
        description = f"Great Expectations on the last load: {each.type or each.suite}."
        yield name, description, Limit(severity=each.severity), partial(expectations.expectation, name)
