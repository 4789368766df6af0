"""The asset graph: sources, dimensions and facts."""

import re
from collections.abc import Iterator

import dagster as dg

from lateetl_assets.model.reference import Policy
from lateetl_assets.model.tables import DimensionTable, StarTable
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.windows import Windows


def table_spec(deployment: Deployment, table: StarTable, kind: str) -> dg.AssetSpec:
    options, freshness = deployment.options(table), table.declared.freshness
    return dg.AssetSpec(
        deployment.key(table),
        deps=dict.fromkeys([*map(deployment.key, table.inputs), *_source_keys(deployment, table)]),
        description=_description(table),
        group_name=options.group or deployment.group or deployment.name,
        owners=deployment.owners if options.owners is None else options.owners,
        kinds={kind},
        freshness_policy=dg.FreshnessPolicy.time_window(freshness) if freshness else None,
        metadata={"dagster/table_name": table.table},
    )


def window_spec(deployment: Deployment, windows: Windows) -> dg.AssetSpec:
    """The windows are an asset of their own: were the tables partitioned, a click could not load them all."""
    upstream = windows.source.asset
    return dg.AssetSpec(
        window_key(deployment, windows),
        deps=[dg.AssetKey.from_user_string(upstream)] if upstream else [],
        description=f"What each window brought. Backfill from the job `{deployment.named(windows.label)}`.",
        group_name=deployment.group or deployment.name,
        owners=deployment.owners,
        partitions_def=windows.partitions,
    )


def window_key(deployment: Deployment, windows: Windows) -> dg.AssetKey:
    return dg.AssetKey([*deployment.key_prefix, windows.label])


def _source_keys(deployment: Deployment, table: StarTable) -> Iterator[dg.AssetKey]:
    for feed in table.feeds:
        if feed.inline is None and feed.source.window:
            yield window_key(deployment, Windows(deployment, feed.source_name))
        elif feed.source.asset:
            yield dg.AssetKey.from_user_string(feed.source.asset)


def _description(table: StarTable) -> str:
    if isinstance(table, DimensionTable):
        summary = f"One row per {'version of a member' if table.has_versions else 'member'}."
    else:
        summary = "One row per event." if table.declared.append_only else "One row per active fact."
    if not table.lookups:
        return summary
    policies = (f"{_as_text(each.name)} ({_in_words(each.policy)})" for each in table.lookups)
    return f"{summary} Refers to {', '.join(policies)}."


def _as_text(name: str) -> str:
    """A description is Markdown, and a lookup may be named after a column."""
    return re.sub(r"\W+", " ", name)


def _in_words(policy: Policy) -> str:
    return f"{policy.when_missing}, then {policy.then}" if policy.then else policy.when_missing
