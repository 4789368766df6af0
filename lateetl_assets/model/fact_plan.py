"""From a declared fact to its table."""

from collections import Counter

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.column import Allocation
from lateetl_assets.model.dimension_table import Link
from lateetl_assets.model.fact_columns import entry_fields, incoming_name, plan_feeds
from lateetl_assets.model.fact_draft import FactDraft
from lateetl_assets.model.layout import POSITION, SOURCE, VALUE_COLUMNS, VALUE_NAME, Columns
from lateetl_assets.model.lookup_plan import LookupPlan
from lateetl_assets.model.merge import Merge
from lateetl_assets.model.rules import check_kind, check_names_are_free, declared, within
from lateetl_assets.model.tables import Editions, FactTable, Share
from lateetl_assets.model.types import DOUBLE, NUMBER_KINDS, TEXT, TableColumn, table_columns
from lateetl_assets.model.vocabularies import values_by_source

_VALUE_SHOWN = table_columns(value_number=DOUBLE, value_text=TEXT, value_original=TEXT)
# The public views add these.
_VIEW_COLUMNS = ("data_state", "data_state_key")


def plan_fact(name: str, draft: FactDraft) -> FactTable:
    fact, lookups = draft.fact, LookupPlan(draft)
    values, translations = lookups.values, tuple(lookups.translations.values())
    shares = tuple(_share(draft, own, each.allocate) for own, each in draft.columns.items() if each.allocate)
    entries = {
        role: [field for _, fields in entry_fields(role, each, draft.targets[role]) for field in fields]
        for role, each in fact.references.items()
    }
    feeds = tuple(plan_feeds(draft.model, name, fact, draft.fields, entries, draft.folded))
    table = FactTable(
        name=name,
        declared=fact,
        feeds=feeds,
        timezone=draft.model.timezone,
        given=(
            *map(draft.incoming, draft.fields),
            *(group.key[0] for group in lookups.groups),
            *(VALUE_COLUMNS if values else ()),
        ),
        looked_up=_looked_up(lookups),
        shown=(
            *fact.columns,
            *(each.key[0].name for each in translations),
            *(each.name for each in _VALUE_SHOWN if values),
        ),
        grain=(*_row_grain(draft), *[VALUE_NAME] * _is_wide(draft)),
        event_at=draft.event_at,
        version_at=draft.version_at,
        dates={"date_key": draft.event_at}
        | {f"{role}_date_key": draft.column(column) for role, column in fact.dates.items()},
        header=lookups.header,
        translations=translations,
        values=values,
        links=(*lookups.links, values.metadata) if values else lookups.links,
        groups=lookups.groups,
        shares=shares,
        editions=_editions(draft),
        recoverable=_recoverable(draft, lookups.links, shares),
        merge=Merge.of(feeds) if fact.partial else None,
    )
    check_names_are_free(draft.columns, [*(column.name for column in table.columns), *_VIEW_COLUMNS])
    return table


def _looked_up(lookups: LookupPlan) -> Columns:
    values = lookups.values
    return (
        *(lookups.header.inherited.values() if lookups.header else ()),
        *(each.standard for each in lookups.translations.values()),
        *(part for link in lookups.links if link.aliases for part in link.key),
        *((*_VALUE_SHOWN, *(TableColumn(key, TEXT) for key in values.units.values())) if values else ()),
    )


def _is_wide(draft: FactDraft) -> bool:
    return any(not values.name for values in values_by_source(draft.fact).values())


def _per_source(draft: FactDraft) -> Columns:
    """Two sources' identifiers have nothing to do with each other, unless each gives a part of one fact."""
    return (SOURCE,) * (len(draft.fact.sources) > 1 and not draft.fact.partial)


def _row_grain(draft: FactDraft) -> Columns:
    if draft.fact.append_only:
        return POSITION
    return (*_per_source(draft), *map(draft.incoming, dict.fromkeys((*draft.fact.set_by, *draft.fact.grain))))


def _editions(draft: FactDraft) -> Editions | None:
    version = draft.version_at
    if _is_wide(draft):
        if draft.fact.replace_by not in ((), "file"):
            raise Mistake("wide values can be replaced by file, but not by set or snapshot", "replace_by")
        return Editions(_row_grain(draft), (*version, *POSITION))
    if draft.fact.set_by:
        return Editions(
            (*_per_source(draft), *map(draft.incoming, draft.fact.set_by)), version or POSITION[:1]
        )
    return None


def _share(draft: FactDraft, name: str, allocation: Allocation) -> Share:
    over = allocation.over or draft.fact.header_key
    with within("columns", name, "allocate"):
        check_kind(name, draft.columns, ("decimal", "integer"))
        check_kind(allocation.by, draft.columns, NUMBER_KINDS, "by")
        if not over:
            raise Mistake("give over: the columns that the lines of one header share")
        for each in over:
            declared(each, draft.columns, "column", "over")
    whole = incoming_name(name, draft.columns[name])
    return Share(draft.column(name), whole, tuple(map(draft.column, over)), allocation.by)


def _recoverable(draft: FactDraft, links: tuple[Link, ...], shares: tuple[Share, ...]) -> dict[str, Link]:
    """The natural keys that nothing needs but their own reference."""
    fact = draft.fact
    uses = Counter(
        [
            *fact.columns,
            *fact.grain,
            *fact.set_by,
            *fact.header_key,
            *(column.name for share in shares for column in share.over),
            *(name for link in links for name in link.carry.values()),
            *(part.name for link in links for part in link.named),
        ]
    )
    return {
        part.name: link
        for link in links
        for part in link.key
        if uses[part.name] == 1 and part.name in draft.fields
    }
