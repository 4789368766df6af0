"""The asset graph: sources, dimensions and facts."""

import re
from collections.abc import Iterator

import dagster as dg
import xxhash

from lateetl_assets.model.tables import StarTable
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.descriptions import describe_source, describe_table
from lateetl_assets.orchestration.windows import Windows


def table_spec(deployment: Deployment, table: StarTable, kind: str) -> dg.AssetSpec:
    options, freshness = deployment.options(table), table.declared.freshness
    sources = [_source_key(deployment, feed.source_name) for feed in table.feeds if feed.inline is None]
    model = {"model": dg.MetadataValue.text(str(deployment.model_file))} if deployment.model_file else {}
    return dg.AssetSpec(
        deployment.key(table),
        deps=dict.fromkeys([*map(deployment.key, deployment.needed_by(table)), *sources]),
        description=describe_table(deployment.star, table),
        group_name=options.group or deployment.group or deployment.name,
        owners=deployment.owners if options.owners is None else options.owners,
        kinds={kind},
        freshness_policy=dg.FreshnessPolicy.time_window(freshness) if freshness else None,
        metadata={"dagster/table_name": table.table, **model},
    )


def source_specs(deployment: Deployment) -> Iterator[dg.AssetSpec]:
    """Windows are partitions of their source: with partitioned tables, a click could not load them all."""
    scheduled = Windows.of(deployment)
    for name, source in deployment.sources.items():
        description, windows = (
            f"Stands for {describe_source(deployment.star, name, source)}.",
            scheduled.get(name),
        )
        if windows:
            description += f" Each window is a partition. Backfill from `{deployment.named(windows.label)}`."
        if windows or not source.asset:
            yield dg.AssetSpec(
                _source_key(deployment, name),
                deps=[dg.AssetKey.from_user_string(source.asset)] if source.asset else [],
                description=description,
                group_name=deployment.group or deployment.name,
                owners=deployment.owners,
                kinds={"file" if source.is_files else "table"},
                partitions_def=windows.partitions if windows else None,
            )


def window_key(deployment: Deployment, windows: Windows) -> dg.AssetKey:
    return dg.AssetKey([*deployment.key_prefix, windows.label])


def _source_key(deployment: Deployment, name: str) -> dg.AssetKey:
    source = deployment.sources[name]
    if source.window:
        return window_key(deployment, Windows(deployment, name))
    if source.asset:
        return dg.AssetKey.from_user_string(source.asset)
    # Two names may differ only in what is replaced.
    label = re.sub(
        r"\W+", lambda odd: f"_{xxhash.xxh32_hexdigest(odd[0].encode())[:4]}_", name, flags=re.ASCII
    )
    return deployment.own_key(f"source_{label}")
