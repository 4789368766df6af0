"""A model as Dagster definitions."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import dagster as dg

from lateetl_assets.api import Project
from lateetl_assets.errors import ModelError, UsageError
from lateetl_assets.model.reading import MODEL_FILE, read_model
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.orchestration.arrivals import arrival_sensor
from lateetl_assets.orchestration.assets import load_job, table_assets
from lateetl_assets.orchestration.checks import all_checks
from lateetl_assets.orchestration.copies import copy_assets
from lateetl_assets.orchestration.deployment import DEFAULT_NAME, AssetOptions, Deployment
from lateetl_assets.orchestration.jobs import maintenance_job, replay_job, verify_job
from lateetl_assets.orchestration.resources import TrinoWarehouseResource, WarehouseResource, as_declared
from lateetl_assets.orchestration.retries import retry_sensor
from lateetl_assets.orchestration.specs import source_specs
from lateetl_assets.orchestration.window_load import window_job
from lateetl_assets.orchestration.window_sensor import window_sensor
from lateetl_assets.orchestration.windows import Windows


def build_definitions(
    model: Path | str | Project,
    resources: Mapping[str, object] | None = None,
    *,
    name: str | None = None,
    key_prefix: str | None = None,
    group: str | None = None,
    owners: Sequence[str] = (),
    assets: Mapping[str, AssetOptions] | None = None,
) -> dg.Definitions:
    """The assets, checks, jobs and sensors of a star. They merge with any other definitions.

    `resources["warehouse"]` takes the place of the model's warehouse. `name` tells one star from another: it
    starts the names of the jobs and sensors, and is the default group and key prefix.
    """
    star = model.star if isinstance(model, Project) else read_model(model)
    if name is not None and not re.fullmatch(r"\w+", name, re.ASCII):
        raise UsageError(f"the name {name!r} is part of jobs' names, so it takes letters, digits and _ only")
    choose_tables(star, assets)
    prefix = [part for part in ((name or "") if key_prefix is None else key_prefix).split("/") if part]
    file = (
        None
        if isinstance(model, Project)
        else Path(model, MODEL_FILE if Path(model).is_dir() else "").resolve()
    )
    deployment = Deployment(star, name or DEFAULT_NAME, prefix, group, owners, assets or {}, model_file=file)
    return definitions_of(deployment, resources)


def definitions_of(deployment: Deployment, resources: Mapping[str, object] | None = None) -> dg.Definitions:
    others = dict(resources or {})
    warehouse = others.pop("warehouse", None) or as_declared(deployment.star)
    if not isinstance(warehouse, WarehouseResource):
        raise UsageError(
            'resources["warehouse"] must be a DuckDBWarehouseResource or a TrinoWarehouseResource'
        )
    with deployment.naming_the_model():
        _check(deployment)
    on_trino = isinstance(warehouse, TrinoWarehouseResource)
    checks, windows, load = all_checks(deployment), Windows.of(deployment), load_job(deployment)
    window_jobs = [window_job(deployment, each, checks) for each in windows.values()]
    manual_jobs = [replay_job(deployment, checks), verify_job(deployment)]
    manual_jobs += [maintenance_job(deployment)] if on_trino else []
    return dg.Definitions(
        assets=[
            table_assets(deployment, checks, "trino" if on_trino else "duckdb"),
            *source_specs(deployment),
            *copy_assets(deployment),
        ],
        jobs=[load, *window_jobs, *manual_jobs],
        sensors=[
            arrival_sensor(deployment, load),
            retry_sensor(deployment, [load, *window_jobs], manual_jobs),
            *([window_sensor(deployment, windows, window_jobs)] if windows else []),
        ],
        resources={**others, deployment.resource_key: warehouse},
    )


def _check(deployment: Deployment) -> None:
    if not deployment.star.tables:
        raise ModelError("the model has no dimension or fact, so there is no asset to build")
    if len(deployment.tables_by_key) < len(deployment.star.tables):
        raise UsageError("two tables have the same asset key. Give each its own")
    sources = deployment.sources
    for name, source in sources.items():
        if source.window and source.window.delay > source.window.every / 2:
            warnings.warn(f"The delay of {name} is over half its window. Use a longer window", stacklevel=2)
    for table in deployment.star.tables.values():
        scheduled = [feed.source_name for feed in table.feeds if feed.source.window]
        awaited = [sources[other] for name in scheduled for other in deployment.sources_before(name)]
        if table.declared.wait_for_dimensions and not any(each.window and each.is_files for each in awaited):
            raise ModelError(
                f"{table.name} has wait_for_dimensions, so its source and the files of at least one of its "
                "dimensions need a window, as in `window: {every: 1h, delay: 10m}`"
            )
