"""Everything that a row needs from other tables: its header, translations, mapping and members.

Each step adds columns. For each lookup they say what was found, whether the real thing is missing, and
which policy that called for. The last step turns the policies into the row's outcome.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from lateetl_assets.audit.execution import Execution
from lateetl_assets.dimensions.aliases import with_members
from lateetl_assets.dimensions.calendar import date_key
from lateetl_assets.dimensions.members import key_when_empty, spelled_key
from lateetl_assets.dimensions.time import lookup_time
from lateetl_assets.dimensions.waiting import policy_now
from lateetl_assets.facts.partial_rows import verdict_holes
from lateetl_assets.facts.stored import former, recall
from lateetl_assets.model.dimension_table import Link, Lookup
from lateetl_assets.model.layout import SOURCE, VALUE_NAME
from lateetl_assets.model.lookups import GroupLink, ObservedValues, Translation
from lateetl_assets.model.merge import awaited
from lateetl_assets.model.tables import FactTable, HeaderLink
from lateetl_assets.model.vocabularies import ANY_SOURCE
from lateetl_assets.warehouse.relations import Transform, among, chain, is_in, where
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, node, numbered, sql, template, text


def look_up(fact: FactTable, rows: Sql, execution: Execution) -> Sql:
    return chain(rows, _steps(fact, rows, execution))


def with_outcome(fact: FactTable, rows: Value) -> Sql:
    """Add `_outcome`: the state that each row would have if it were alone in its grain."""
    is_headless = node(fact.header.missing) if fact.header else False
    discarding = [lookup for lookup in fact.lookups if lookup.may_discard]
    queueing = [lookup for lookup in fact.lookups if lookup.may_queue]
    return template(
        "facts/outcome",
        rows=rows,
        discarding=[lookup.applied for lookup in discarding],
        why_discarded=[*map(_complaint, discarding)],
        queueing=[lookup.applied for lookup in queueing],
        why_queued=[*map(_complaint, queueing)],
        is_deletion=fact.declared.deleted or False,
        header_has_ended="_header_has_ended" if fact.header else False,
        date_key=[*fact.dates],
        date=[date_key(column, fact.timezone) if column else None for column in fact.dates.values()],
        is_headless=is_headless,
        **verdict_holes(fact),
    )


def applied_policy(lookup: Lookup, execution: Execution) -> Sql:
    """A row that has loaded without what it looks up is not taken out again by a stricter policy."""
    policy = policy_now(lookup, execution)
    if lookup.policy.when_missing not in ("queue", "discard"):
        return policy
    did_without = sql("_former_state = 'active' AND $was_missing", was_missing=former(lookup.missing))
    if isinstance(lookup, Link) and _has_own_key(lookup):
        did_without = sql("$active OR $key = -1", active=did_without, key=former(lookup.surrogate_key))
    lenient = text("infer" if lookup.policy.then == "infer" else "unknown")
    return sql(
        "CASE WHEN $did THEN $lenient ELSE $policy END", did=did_without, lenient=lenient, policy=policy
    )


def is_absent(link: Link) -> Sql:
    """Whether the row's source has no such reference, or no partial row has given it yet."""
    if link.merged:
        return sql("any_of($awaited)", awaited=[*map(awaited, link.merged)])
    return is_in(SOURCE, link.absent_from)


def discards_empty(link: Link) -> Sql:
    """Whether an empty key discards the row. One that has loaded with an empty key stays loaded."""
    return sql(
        "$discards AND NOT $is_absent AND NOT ($is_own AND coalesce($key < 0, false))",
        discards=link.when_empty == "discard",
        is_absent=is_absent(link),
        is_own=_has_own_key(link),
        key=former(link.surrogate_key),
    )


def _has_own_key(link: Link) -> bool:
    """Any other key can change while the row does not."""
    return not (link.depends_on or link.merged)


def _steps(fact: FactTable, rows: Sql, execution: Execution) -> Iterator[Transform]:
    if fact.header:
        yield partial(_inherit, fact.header, _headers(fact.header, rows, execution), execution)
    for translation in fact.translations:
        yield partial(_translate, translation, True, execution)
    if fact.values:
        yield from _value_steps(fact.values, execution)
    for link in fact.links:
        if link.aliases:
            yield partial(with_members, link.aliases, named=link.named, key=link.key)
        yield partial(_find_member, fact, link, execution)
    for link in fact.profiled:
        yield partial(_find_profile, fact, link)


def _headers(header: HeaderLink, lines: Sql, execution: Execution) -> str:
    parent = header.target
    decided = where(parent.rows, "_state IN ('active', 'superseded', 'deleted')")
    named = among(decided, parent.declared_grain, lines, header.key)
    return execution.engine.work_table("headers", named).name


def _inherit(header: HeaderLink, headers: str, execution: Execution, rows: Value) -> Sql:
    return template(
        "facts/inherit",
        rows=rows,
        headers=headers,
        active_headers=recall(header.target, where(headers, "_state = 'active'")),
        key=comparable(header.key),
        grain=comparable(header.target.declared_grain),
        part=numbered("part", header.key),
        theirs=[*header.inherited],
        ours=[*header.inherited.values()],
        missing=header.missing,
        applied=header.applied,
        policy=applied_policy(header, execution),
    )


def _translate(translation: Translation, applies: Value, execution: Execution, rows: Value) -> Sql:
    source, code = translation.target.key
    standard = sql(
        "coalesce(own.standard, shared.standard, CASE WHEN $policy = 'infer' THEN fact.$code END)",
        policy=sql("fact.$policy", policy=applied_policy(translation, execution)),
        code=translation.key[0],
    )
    return template(
        "facts/translate",
        rows=rows,
        codeset=translation.target.table,
        applies=applies,
        code=comparable(translation.key)[0],
        listed_code=comparable([code])[0],
        source=comparable([replace(source, name=SOURCE.name)])[0],
        listed_source=comparable([source])[0],
        any_source=text(ANY_SOURCE),
        translated=cast(standard, translation.standard.type),
        standard=translation.standard,
        missing=translation.missing,
        applied=translation.applied,
        policy=applied_policy(translation, execution),
    )


def _value_steps(values: ObservedValues, execution: Execution) -> Iterator[Transform]:
    yield lambda rows: template(
        "facts/describe_value", rows=rows, metadata=values.metadata.target.table, name=values.metadata.key[1]
    )
    codesets = [text(each.codeset) for each in values.translations]
    for translation, codeset in zip(values.translations, codesets, strict=True):
        yield partial(_translate, translation, sql("_codeset = $codeset", codeset=codeset), execution)
    yield lambda rows: template(
        "facts/observed_value",
        rows=rows,
        codeset=codesets,
        text=_translated_text(values, codesets),
        unit=[*values.units],
        unit_or_kind=[*values.units.values()],
    )


def _translated_text(values: ObservedValues, codesets: list[Sql]) -> Sql:
    value = node("_value")
    for translation, codeset in zip(values.translations, codesets, strict=True):
        choice = "CASE WHEN _codeset = $codeset THEN $standard ELSE $value END"
        value = sql(choice, codeset=codeset, standard=translation.standard, value=value)
    return value


def _find_member(fact: FactTable, link: Link, execution: Execution, rows: Value) -> Sql:
    dimension = link.target
    # A row with no value at all is staged under the empty name.
    key = [sql("nullif($name, '')", name=part) if part == VALUE_NAME else part for part in link.key]
    time = lookup_time(link.as_of, fact.timezone)
    found = template(
        "facts/find_member",
        rows=rows,
        dimension=dimension.table,
        dimension_key=dimension.surrogate_key,
        member_key=comparable(dimension.key),
        key=comparable(link.key),
        holds=version_holds(link, time),
        is_empty=sql("any_of(fact.$key IS NULL)", key=key),
        is_absent=is_absent(link),
        supplier_missing=[each.missing for each in link.depends_on],
        empty_key=key_when_empty(link),
        found_key=f"_{link.name}_found",
        discards_empty=discards_empty(link),
        stays_unknown=sql(
            "NOT $repair AND $former = -1", repair=link.repair, former=former(link.surrogate_key)
        ),
        former_key=former(link.surrogate_key),
        policy=applied_policy(link, execution),
        link_key=link.surrogate_key,
        missing=link.missing,
        applied=link.applied,
    )
    return sorted_if_long(found, link, execution)


def sorted_if_long(query: Sql, link: Link, execution: Execution) -> Sql:
    """Turn a query's join to `member` by `version_holds` into an as-of join, where that is the cheaper."""
    dimension = link.target
    is_long = dimension.has_versions and link.as_of and execution.state.of(dimension.name).has_long_histories
    if is_long and execution.engine.has_as_of_join:
        join = next(each for each in query.find_all(exp.Join) if each.alias_or_name == "member")
        # Versions leave no gaps, so the last one that has begun is the one that holds.
        next(each for each in join.find_all(exp.LT) if each.right.name == "valid_to").replace(exp.true())
        live = where(dimension.table, "valid_from < valid_to")
        join.set("this", exp.Subquery(this=live, alias=join.this.args["alias"]))
        join.set("method", "ASOF")
    return query


def version_holds(link: Link, time: Value) -> Sql:
    """The join condition that picks `member`'s version for a time of `fact`."""
    if not link.target.has_versions or link.as_of is None:
        return sql("member.is_current")
    return sql("fact.$time >= member.valid_from AND fact.$time < member.valid_to", time=time)


def _find_profile(fact: FactTable, link: Link, rows: Value) -> Sql:
    return template(
        "facts/find_profile",
        rows=rows,
        spans=link.target.profile_spans,
        span_key=link.target.key,
        key=comparable(link.key),
        time=lookup_time(link.as_of, fact.timezone),
        link_key=link.surrogate_key,
        span_profile_key=link.target.profile_key,
        profile_key=link.profile_key,
    )


def _complaint(lookup: Lookup) -> Sql:
    """What a row lacks, in words."""
    if isinstance(lookup, GroupLink):
        return node(lookup.complaint)
    subject, key, when_empty = f"{lookup.name} ", lookup.key, f"{lookup.name} is empty"
    lacks = " has not arrived"
    if isinstance(lookup, Translation):
        subject, lacks = "", f" has no translation in {lookup.codeset}"
    elif lookup.key[0].name == SOURCE.name:
        subject, key, lacks, when_empty = "", key[1:], " has no mapping", "the row has no value"
    return sql(
        "CASE WHEN $missing THEN $subject || $key || $lacks ELSE $when_empty END",
        missing=lookup.missing,
        subject=text(subject),
        key=spelled_key(key),
        lacks=text(lacks),
        when_empty=text(when_empty),
    )
