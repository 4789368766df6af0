"""The jobs that people launch: replay, verify and, on Trino, maintenance."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

import dagster as dg
from pydantic import Field

from lateetl_assets.errors import LateEtlError
from lateetl_assets.inspection.verify import verify
from lateetl_assets.operations.loader import choose_tables
from lateetl_assets.operations.replay import replay_tables
from lateetl_assets.orchestration.checks import Checks, checks_on
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.outcome import Event
from lateetl_assets.orchestration.runs import STAR_TAG
from lateetl_assets.orchestration.steps import DagsterStep


class TablesConfig(dg.Config):
    tables: list[str] = Field(default=[], description="Names from the model. With none, every table.")


class ReplayConfig(TablesConfig):
    discarded: bool = True
    rejected: bool = True


class MaintenanceConfig(dg.Config):
    keep_days: int = Field(default=7, ge=0, description="Snapshots older than this are expired.")


def one_step_job(
    deployment: Deployment,
    name: str,
    step: Callable[..., object],
    partitions: dg.TimeWindowPartitionsDefinition | None = None,
) -> dg.JobDefinition:
    """The step's docstring describes the job."""
    key = deployment.resource_key
    op = dg.op(
        name=deployment.named(f"{name}_step"), required_resource_keys={key}, pool=key, out=dg.Out(dg.Nothing)
    )(step)

    def graph() -> None:
        op()

    return dg.job(
        name=deployment.named(name),
        description=step.__doc__,
        tags={STAR_TAG: deployment.name},
        executor_def=dg.in_process_executor,
        partitions_def=partitions,
    )(graph)


def replay_job(deployment: Deployment, checks: Checks) -> dg.JobDefinition:
    def replay(context: dg.OpExecutionContext, config: ReplayConfig) -> Iterator[Event]:
        """Puts discarded and rejected rows through the current model again."""
        step = DagsterStep(deployment, context)
        states = ["discarded"] * config.discarded + ["rejected"] * config.rejected
        with step.running():
            tables = choose_tables(deployment.star, config.tables or None)
            operation = partial(replay_tables, tables=tables, states=states)
            outcome = step.perform("replay", operation, checks, checks_on(deployment, checks, tables))
            yield from outcome.events()
            step.conclude(outcome)

    return one_step_job(deployment, "replay", replay)


def verify_job(deployment: Deployment) -> dg.JobDefinition:
    def check(context: dg.OpExecutionContext, config: TablesConfig) -> None:
        """Recomputes the row accounting, the joins and the intervals from the tables."""
        step = DagsterStep(deployment, context)
        with step.running():
            with step.resource.open(deployment.star, read_only=True) as warehouse:
                found = verify(warehouse, config.tables or None)
            for table, inputs in found.behind.items():
                context.log.info(f"{table} is behind {', '.join(inputs)}. Its next load catches up")
            if not found.ok:
                raise LateEtlError("\n".join(f"{each.table}: {each}" for each in found.findings))
            if found.skipped:
                context.log.warning(f"Nothing was checked: {found.skipped}")
            else:
                context.log.info(f"All {sum(found.checked.values())} rules hold")

    return one_step_job(deployment, "verify", check)


def maintenance_job(deployment: Deployment) -> dg.JobDefinition:
    def tidy(context: dg.OpExecutionContext, config: MaintenanceConfig) -> None:
        """Compacts the Iceberg tables, and expires the snapshots that recovery no longer needs."""
        from lateetl_assets.operations.maintain import maintain

        step = DagsterStep(deployment, context)
        with step.running():
            tables = maintain(step.resource.place(deployment.star), keep=timedelta(days=config.keep_days))
            context.log.info(f"Maintained {', '.join(tables)}")

    return one_step_job(deployment, "maintenance", tidy)
