"""Which stored rows a change in another table, or the passing of time, may have made wrong."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.aliases import resolved_entries
from lateetl_assets.dimensions.groups import entry_key
from lateetl_assets.dimensions.members import changed_versions
from lateetl_assets.dimensions.time import BEGINNING, lookup_time
from lateetl_assets.dimensions.waiting import has_expired, is_overdue
from lateetl_assets.model.dimension_table import Link, Lookup
from lateetl_assets.model.lookups import GroupLink, Translation
from lateetl_assets.model.tables import FactTable, HeaderLink
from lateetl_assets.warehouse.relations import among, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, sql, template


def stale_rows(fact: FactTable, execution: Execution) -> Iterator[Sql]:
    """Rows that this execution inserted are fresh already."""
    for rows in _in_question(fact, execution):
        yield where(rows, "created_audit_key < $first_key", first_key=execution.key)


def _in_question(fact: FactTable, execution: Execution) -> Iterator[Sql]:
    for lookup in fact.lookups:
        if execution.has_changed(lookup.target.name):
            yield from _affected(fact, lookup, execution)
    for link in (*fact.links, *fact.groups):
        if link.aliases and execution.has_changed(link.aliases.name):
            changed = changed_versions(link.aliases, execution)
            if isinstance(link, GroupLink):
                yield _listing(fact, link, link.target.entry_lists, changed)
            else:
                yield among(fact.rows, link.named, changed, link.aliases.key)
    if is_overdue(execution.table_state.next_expiry, execution.run.now):
        yield where(
            fact.rows,
            "_state = 'queued' AND any_of($missing AND $has_expired)",
            missing=[lookup.missing for lookup in fact.lookups],
            has_expired=[has_expired(lookup, execution) for lookup in fact.lookups],
        )


def _affected(fact: FactTable, lookup: Lookup, execution: Execution) -> Iterator[Sql]:
    if isinstance(lookup, HeaderLink):
        headers = where(lookup.target.rows, "audit_key >= $seen", seen=execution.table_state.seen_key)
        yield among(fact.rows, lookup.key, headers, lookup.target.declared_grain)
        return
    assert isinstance(lookup, Link | Translation)
    dimension, changed = lookup.target, changed_versions(lookup.target, execution)
    if isinstance(lookup, Translation):
        yield among(fact.rows, lookup.key, changed, dimension.key[1:])
    elif isinstance(lookup, GroupLink):
        yield _listing(fact, lookup, resolved_entries(lookup), changed)
    elif fact.values and lookup is fact.values.metadata:
        # A mapping decides more than its key: the unit, and whether the value is a number.
        yield among(fact.rows, lookup.key, changed, dimension.key)
    else:
        yield from _affected_by_members(fact, lookup, changed, execution)


def _listing(fact: FactTable, link: GroupLink, entries: Value, members: Sql) -> Sql:
    """The rows whose list has an entry for one of these members."""
    lists = among(entries, entry_key(link.target), members, link.target.key)
    return among(fact.rows, link.key, lists, [replace(link.key[0], name="signature")])


def _affected_by_members(fact: FactTable, link: Link, changed: Sql, execution: Execution) -> Iterator[Sql]:
    dimension, time = link.target, lookup_time(link.as_of, fact.timezone)
    if execution.table_state.counts.get(link.missing):
        waiting = where(
            fact.rows, "$missing AND _state IN ('active', 'superseded', 'queued')", missing=link.missing
        )
        yield among(waiting, link.key, changed, dimension.key)
    holes = {"rows": fact.rows, "link_key": link.surrogate_key, "dimension_key": dimension.surrogate_key}
    ended = where(changed, "NOT is_current")
    if earliest_end := execution.engine.value(sql("SELECT min(valid_to) FROM $ended AS ended", ended=ended)):
        yield template(
            "facts/outlived", ended=ended, time=time, is_recent=_not_before(fact, link, earliest_end), **holes
        )
    if execution.state.of(dimension.name).has_retired_versions:
        # A row that does not load has no key, but may have lost its member all the same.
        retired = where(changed, "valid_from = valid_to")
        yield among(where(fact.rows, "_state = 'queued'"), link.key, retired, dimension.key)
    if dimension.has_profiles:
        yield template(
            "facts/moved_profile",
            dimension=dimension.table,
            spans=dimension.profile_spans,
            member_key=comparable(dimension.key),
            span_key=dimension.key,
            span_profile_key=dimension.profile_key,
            profile_key=link.profile_key,
            time=time,
            seen=execution.table_state.seen_key,
            **holes,
        )


def _not_before(fact: FactTable, link: Link, time: datetime) -> Value:
    """A test on the bare column, which lets the engine skip older rows unread. It may let more through."""
    # Any other date may be empty, which stands for the latest time.
    if link.as_of is None or link.as_of != fact.event_at or fact.header or time <= BEGINNING:
        return True
    # A date's midnight is within a day of UTC's.
    return sql("$as_of >= $time", as_of=link.as_of, time=cast(time - timedelta(days=1), link.as_of.type))
