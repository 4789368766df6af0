"""No fact goes without something that has arrived, and none waits for nothing."""

from dataclasses import replace

from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.facts.stored import IS_LOADED
from lateetl_assets.inspection.verify.rules import Rule, is_seen, offences
from lateetl_assets.model.dimension_table import Link, Lookup
from lateetl_assets.model.layout import INCOMPLETE, POSITION, SOURCE
from lateetl_assets.model.lookups import GroupLink, Translation
from lateetl_assets.model.tables import FactTable, HeaderLink
from lateetl_assets.model.vocabularies import ANY_SOURCE
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, comparable, sql, template, text
from lateetl_assets.warehouse.state import State


def arrivals_rule(fact: FactTable, lookup: Lookup, state: State) -> Rule:
    arrived = _arrived(fact, lookup, state)
    if isinstance(lookup, GroupLink):
        overlooked = _complete_groups(fact, lookup, arrived)
    else:
        overlooked = offences(_supplied(fact, lookup, arrived), spelled_key(lookup.key), "true")
    problem = f"rows that still wait for, or lack, a {lookup.name} that has arrived"
    return Rule(fact.name, "arrivals", problem, overlooked)


def idle_queue_rule(fact: FactTable) -> Rule:
    # A value waits with the others of its source row, and a gathered group with its rejected rows.
    idle = template(
        "inspection/idle_queue",
        rows=fact.rows,
        spelled=spelled_key(fact.grain),
        missing=[*(lookup.missing for lookup in fact.lookups), *[INCOMPLETE] * bool(fact.merge)],
        together=comparable(fact.grain if fact.gathered else POSITION),
    )
    return Rule(fact.name, "arrivals", "queued rows that wait for nothing", idle)


def _arrived(fact: FactTable, lookup: Lookup, state: State) -> Sql:
    """The headers or real members that the fact's last load could see."""
    if isinstance(lookup.target, FactTable):
        is_decided = "_state IN ('active', 'superseded', 'deleted') AND $is_seen"
        return where(lookup.target.rows, is_decided, is_seen=is_seen(fact, lookup, state, "audit_key"))
    is_real = "is_current AND NOT is_inferred AND $is_seen"
    return where(lookup.target.table, is_real, is_seen=is_seen(fact, lookup, state, "updated_audit_key"))


def _supplied(fact: FactTable, lookup: Lookup, arrived: Sql) -> Sql:
    """The rows that go without something although it is there."""
    if isinstance(lookup, Link):
        # Without `repair`, a row stays marked as missing its member while it waits for another lookup.
        is_lacking = """
            (_state = 'queued' AND $missing AND ($repair OR NOT any_of($other_missing)))
            OR ($repair AND $is_loaded AND coalesce($key, -1) = -1)
        """
        lacking = where(
            fact.rows,
            is_lacking,
            missing=lookup.missing,
            other_missing=[
                *(each.missing for each in fact.lookups if each is not lookup),
                *[INCOMPLETE] * bool(fact.merge),
            ],
            repair=lookup.repair,
            is_loaded=sql(IS_LOADED),
            key=lookup.surrogate_key,
        )
        return among(lacking, lookup.key, arrived, lookup.target.key)
    is_lacking = "$missing AND _state IN ('active', 'superseded', 'queued')"
    lacking = where(fact.rows, is_lacking, missing=lookup.missing)
    if isinstance(lookup, HeaderLink):
        return among(lacking, lookup.key, arrived, lookup.target.declared_grain)
    assert isinstance(lookup, Translation)
    return _translatable(lacking, lookup, arrived)


def _translatable(rows: Sql, translation: Translation, arrived: Sql) -> Sql:
    source, code = translation.target.key
    is_listed = """
        EXISTS (
            SELECT 1 FROM $arrived AS entry
            WHERE all_of(entry.$code = found.$own_code)
                AND all_of(entry.$source IN (found.$own_source, $any_source))
        )
    """
    return where(
        rows,
        is_listed,
        arrived=arrived,
        code=comparable([code]),
        own_code=comparable(translation.key),
        source=comparable([source]),
        own_source=comparable([replace(source, name=SOURCE.name)]),
        any_source=text(ANY_SOURCE),
    )


def _complete_groups(fact: FactTable, link: GroupLink, arrived: Sql) -> Sql:
    dimension = link.target
    return template(
        "inspection/complete_groups",
        rows=fact.rows,
        missing=link.missing,
        grain=comparable(fact.grain),
        spelled=spelled_key(fact.grain),
        signature=link.key[0],
        lists=resolved_entries(link),
        entry_key=comparable(entry_key(dimension)),
        arrived=arrived,
        member_key=comparable(dimension.key),
        dimension_key=dimension.surrogate_key,
    )
