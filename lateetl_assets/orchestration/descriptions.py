"""What an asset's page says about a table or a source. It is Markdown, so users' names are escaped."""

import re
from collections.abc import Iterable, Iterator

from lateetl_assets.inspection.wording import spoken
from lateetl_assets.model.dimension_table import DimensionTable, Lookup
from lateetl_assets.model.publish import Destination
from lateetl_assets.model.reference import WhenMissing
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, HeaderLink, StarTable


def describe_table(star: Star, table: StarTable) -> str:
    sources = (
        describe_source(star, feed.source_name, feed.source) if feed.inline is None else "the model"
        for feed in table.feeds
    )
    paragraphs = [
        table.declared.description.text,
        _of_dimension(table) if isinstance(table, DimensionTable) else " ".join(_of_fact(table)),
        "\n".join(f"- {_policy(table, lookup)}" for lookup in table.lookups),
        f"It is loaded from {' and '.join(sources)}.",
    ]
    return "\n\n".join(filter(None, paragraphs))


def describe_source(star: Star, name: str, source: Source) -> str:
    if source.is_files:
        places = (f"{star.landing}/{each}" for each in source.files or [f"{name}/"])
        return f"the files in {_listed(places)}"
    rows = f"the table {_code(source.table)}" if source.table else f"the query {_code(str(source.query))}"
    return f"{rows} in {_code(source.url)}" if source.url else rows


def describe_copy(destination: Destination) -> str:
    return f"A copy of the public tables: {_code(str(destination))}. Each load brings it up to date."


def _of_dimension(table: DimensionTable) -> str:
    key = f"Its key is {_listed(table.declared.key)}, and its surrogate key {_code(table.surrogate_key)}."
    if not table.has_versions:
        return f"One row per member. {key}"
    tracked = _listed([*(column.name for column in table.tracked), *(link.name for link in table.followed)])
    return f"One row per version of a member. {key} A change of {tracked} starts a version."


def _of_fact(table: FactTable) -> Iterator[str]:
    fact, of_each = table.declared, ", and per value" * table.is_wide
    if fact.append_only:
        yield f"One row per event received{of_each}."
    else:
        yield f"One row per {_listed(fact.grain)}{of_each}. A later row of that grain replaces it."
    if fact.event_at:
        yield f"It is dated by {_code(fact.event_at)}."


def _policy(table: StarTable, lookup: Lookup) -> str:
    policy, what = lookup.policy, "header" if isinstance(lookup, HeaderLink) else _code(lookup.name)
    words = _meaning(table, lookup, policy.when_missing)
    if policy.max_wait is not None and policy.then:
        words += f" After {spoken(policy.max_wait)} it {_meaning(table, lookup, policy.then)}"
    return f"A row whose {what} is missing {words}"


def _meaning(table: StarTable, lookup: Lookup, policy: WhenMissing) -> str:
    target = _code(lookup.target.table)
    until = f"until {target} has it" if getattr(lookup, "repair", True) else "for good"
    return {
        "infer": f"loads with an inferred member of {target}, which is filled in when the real one comes.",
        "unknown": f"loads as Unknown, {until}.",
        "queue": f"is left out, and waits in {_code(f'queue_{table.name}')} until {target} has it.",
        "discard": f"goes to {_code(f'discards_{table.name}')}, and loads only if it is replayed.",
    }[policy]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(_code, names))


def _code(text: str) -> str:
    """
    >>> print(_code("a`b\\n![x](y)"))
    `a'b ![x](y)`
    """
    return "`" + re.sub(r"\s+", " ", text).replace("`", "'") + "`"
