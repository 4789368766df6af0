"""A run that is killed cannot write its own failure, so it leaves word that the next run finds."""

from datetime import datetime

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.warehouse.opening import Warehouse

_RUNNING = "running"
STOPPED = "the run was stopped before it finished. Its unfinished work was rolled back"


def note_start(warehouse: Warehouse, run: Run) -> None:
    """This also puts the run before it, if that never ended, into dim_audit."""
    with warehouse.transaction():
        if stopped := unfinished_run(warehouse):
            Execution(warehouse, stopped, "", "run").record(STOPPED)
        warehouse.state.set(_RUNNING, [run.operation, run.id, run.now.isoformat()])


def note_end(warehouse: Warehouse, run: Run, error: str | None = None) -> None:
    with warehouse.transaction():
        if error:
            Execution(warehouse, run, "", "run").record(error)
        warehouse.state.set(_RUNNING, None)


def unfinished_run(warehouse: Warehouse) -> Run | None:
    """The run that is under way or, if nothing has the warehouse open for writing, was stopped."""
    if (noted := warehouse.state.get(_RUNNING)) is None:
        return None
    operation, run_id, now = noted
    return Run(operation, run_id, datetime.fromisoformat(now))
