"""The heart of a fact's load: work out rows afresh, and find those that differ from what is stored.

A row's state and keys are a function of the rows in its unit and of the dimensions as they are now.
New rivals, a late member, a moved version, an expired wait, a replay and a retraction therefore differ
only in which units they bring here.
"""

from lateetl_assets.audit.absences import absences_that_matter
from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.dimensions.members import infer_members
from lateetl_assets.facts.grouping import Grouping
from lateetl_assets.facts.lookups import look_up, with_outcome
from lateetl_assets.facts.partial_rows import own_flags, whole_rows
from lateetl_assets.facts.stored import as_stored, former, former_columns, stored_value
from lateetl_assets.facts.supersession import with_states
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.tables import FactTable
from lateetl_assets.warehouse.engine import WorkTable
from lateetl_assets.warehouse.relations import chain, where
from lateetl_assets.warehouse.sql import Sql, comparable, sql, template

_OF_LOOKUPS = Indicator.has_unknown_member | Indicator.has_inferred_member


def judge(fact: FactTable, scope: str, execution: Execution, *, uses_up: bool = False) -> Sql:
    """The rows of whole units, as they are to be stored. `uses_up` says that nothing else reads `scope`."""
    engine = execution.engine
    found = look_up(fact, whole_rows(fact, _candidates(fact, scope, execution)), execution)
    groupings = [Grouping(fact, link, execution) for link in fact.groups]
    for grouping in groupings:
        found = grouping.look_up(found)
    resolved = engine.work_table("resolved", with_outcome(fact, found)).name
    if uses_up:
        engine.narrow(scope, "_line")
    judged = with_states(fact, resolved, engine)

    inferring = [link for link in fact.links if link.policy.may("infer")]
    for link in inferring:
        orphans = where(judged, "_state = 'active' AND $key IS NULL", key=link.surrogate_key)
        infer_members(link.target, orphans, link.key, execution)
    grouped = chain(judged, [grouping.assign(judged) for grouping in groupings])
    return as_stored(fact, _with_inferred(fact, inferring, grouped), execution)


def changed_rows(fact: FactTable, judged: Sql, scope: str, execution: Execution) -> WorkTable:
    """The judged rows that differ from the stored ones."""
    differences = template(
        "facts/differences",
        judged=judged,
        stored=scope,
        identity=fact.identity,
        verdict=[
            *(stored_value(fact, name) for name in (fact.merge.names if fact.merge else ())),
            *fact.outcomes,
            *(share.part for share in fact.shares),
            "_state",
            "_reason",
            "_is_conflict",
            "_is_held_back",
        ],
        flags=flags_of("audit_key"),
    )
    return execution.engine.work_table("changed", differences)


def _candidates(fact: FactTable, stored: str, execution: Execution) -> Sql:
    return template(
        "facts/candidates",
        rows=stored,
        given=[*fact.received, *(share.part for share in fact.shares)],
        remembered=[*former_columns(fact).values()],
        former=[*former_columns(fact)],
        flags=own_flags(fact, ~_OF_LOOKUPS),
        first_key=execution.key,
        absences=absences_that_matter(fact),
    )


def _with_inferred(fact: FactTable, links: list[Link], judged: Sql) -> Sql:
    """Give rows the keys of the members that were inferred a moment ago."""
    aliases = [f"_{link.name}" for link in links]
    others = {column.name for column in fact.columns} - {link.surrogate_key for link in links}
    return template(
        "facts/take_inferred",
        rows=judged,
        kept=sorted(others - {"audit_key", "created_audit_key"}),
        policy=[lookup.applied for lookup in fact.lookups],
        former_key=[former(key.name) for key in fact.member_keys],
        link_key=[link.surrogate_key for link in links],
        member=aliases,
        dimension=[link.target.table for link in links],
        dimension_key=[link.target.surrogate_key for link in links],
        matches=[
            sql(
                "fact.$applied = 'infer' AND all_of($member.$member_key = fact.$key)",
                applied=link.applied,
                member=alias,
                member_key=comparable(link.target.key),
                key=comparable(link.key),
            )
            for link, alias in zip(links, aliases, strict=True)
        ],
    )
