"""Which checks a table has. One that its model could never fail is left out."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lateetl_assets.inspection.ages import timers
from lateetl_assets.inspection.checks import expectations, invariants, loads, members, rows
from lateetl_assets.inspection.checks.check import Check, Gauge
from lateetl_assets.inspection.selections import links_to
from lateetl_assets.inspection.stand_ins import can_be_unknown
from lateetl_assets.inspection.wording import percent, spoken
from lateetl_assets.model.dimension_table import DimensionTable, Link
from lateetl_assets.model.quality import Limit, by_check_name, check_name
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.schema.waiting import can_queue


class _Candidate(NamedTuple):
    name: str
    # It is shown beside a pass and a failure alike, so it must be true of both.
    fails_when: str
    limit: Limit
    gauge: Gauge


def checks_of(star: Star, table: StarTable) -> list[Check]:
    own = _of_fact(table) if isinstance(table, FactTable) else _of_dimension(star, table)
    candidates = (*_of_deliveries(table), *_of_lookups(table), *own, *_of_expectations(table))
    timer_of = dict(timers(table))
    return [
        Check(
            table,
            check_name(name),
            f"Fails when {fails_when}.",
            limit.severity,
            gauge,
            timer_of.get(name),
            limit.is_gate,
        )
        for name, fails_when, limit, gauge in candidates
        if limit.severity != "off"
    ]


def _of_deliveries(table: StarTable) -> Iterator[_Candidate]:
    limits = table.declared.checks
    words = "the table's last load failed, or a table that it needs keeps it from loading"
    yield _Candidate("last_load", words, limits.last_load, loads.last_load)
    yield _Candidate("refused_files", "a file stands refused", limits.refused_files, loads.refused_files)
    if max_age := table.declared.freshness:
        words = f"nothing is delivered for {spoken(max_age)}"
        yield _Candidate("freshness", words, limits.freshness, partial(loads.freshness, max_age))
    words = f"{_over(limits.rejects.max_rate)} rejected, and still in a file of the landing folder"
    yield _Candidate("rejects", words, limits.rejects, partial(rows.rejects, limits.rejects.max_rate))
    words = "too many rows have one of the indicators of dim_audit"
    yield _Candidate("indicators", words, limits.indicators, partial(rows.indicators, limits.indicators))


def _of_lookups(table: StarTable) -> Iterator[_Candidate]:
    limits = table.declared.checks
    unknown, inferred, queue = limits.unknown_members, limits.inferred_members, limits.queue
    for lookup in table.lookups:
        name = lookup.name
        if can_be_unknown(lookup):
            max_rate = unknown.references.get(name, unknown.max_rate)
            gauge: Gauge = partial(members.unknown_members, lookup, max_rate)
            yield _Candidate(f"unknown_{name}", f"{_over(max_rate)} on the Unknown {name}", unknown, gauge)
        if isinstance(lookup, Link) and lookup.policy.may("infer"):
            max_rate = inferred.references.get(name, inferred.max_rate)
            gauge = partial(members.inferred_members, lookup, max_rate)
            yield _Candidate(f"inferred_{name}", f"{_over(max_rate)} on an inferred {name}", inferred, gauge)
    if can_queue(table):
        size = "" if queue.max_rows is None else f", or over {queue.max_rows:,} in all"
        words = f"{_over(queue.max_rate)} queued{size}, or one has waited for {spoken(queue.max_age)}"
        yield _Candidate("queue", words, queue, partial(members.queue, queue))
    if any(lookup.may_discard for lookup in table.lookups):
        words = f"{_over(limits.discards.max_rate)} discarded by a policy"
        yield _Candidate("discards", words, limits.discards, partial(rows.discards, limits.discards.max_rate))


def _of_fact(fact: FactTable) -> Iterator[_Candidate]:
    limits = fact.declared.checks
    words = "the rows in each state do not add up to those received"
    yield _Candidate("accounting", words, limits.accounting, invariants.accounting)
    if fact.declared.append_only:
        return
    for kind, limit in (("conflicts", limits.conflicts), ("held_back", limits.held_back)):
        _, words = rows.MARKED[kind]
        gauge = partial(rows.marked_facts, fact, kind, limit.max_rows)
        yield _Candidate(kind, f"there are over {limit.max_rows:,} {words.lower()}", limit, gauge)


def _of_dimension(star: Star, dimension: DimensionTable) -> Iterator[_Candidate]:
    limits = dimension.declared.checks
    words = "a member's versions have a gap or an overlap"
    yield _Candidate("intervals", words, limits.intervals, invariants.intervals)
    if dimension.hierarchies:
        words = "members are above each other in a circle"
        yield _Candidate("circles", words, limits.circles, partial(members.circles, dimension))
    if any(link.policy.may("infer") for _, link in links_to(star, dimension)):
        max_age = limits.overdue_members.max_age
        words = f"a member has been inferred for {spoken(max_age)}"
        gauge = partial(members.overdue_members, dimension, max_age)
        yield _Candidate("overdue_members", words, limits.overdue_members, gauge)


def _of_expectations(table: StarTable) -> Iterator[_Candidate]:
    for name, each in by_check_name(table.declared.expectations).items():
        words = f"a delivery of the last load does not meet {each.type or each.suite}"
        yield _Candidate(name, words, Limit(severity=each.severity), partial(expectations.expectation, name))


def _over(max_rate: float) -> str:
    return f"over {percent(max_rate)} of rows are" if max_rate else "any row is"
