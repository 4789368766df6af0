"""Does one thing in Dagster with the model in the current folder. The harness runs it as a process."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from lateetl_assets import build_definitions

MODEL = "lateetl.yaml"


def job(instance: dg.DagsterInstance) -> None:
    """Materialize every asset, with its checks, and print how many there were of each."""
    everything = build_definitions(MODEL).resolve_job_def("lateetl_load")
    result = everything.execute_in_process(instance=instance)
    if not (checks := result.get_asset_check_evaluations()):
        sys.exit("no check ran")
    print(len(result.get_asset_materialization_events()), len(checks))


def parts(instance: dg.DagsterInstance) -> None:
    """Print the CPU time of loading the definitions, of each sensor's ticks and of each check alone."""
    seconds: dict[str, float] = {}

    @contextmanager
    def timed(label: str) -> Iterator[None]:
        started = time.process_time()
        yield
        seconds[label] = time.process_time() - started

    with timed("definitions"):
        repository = build_definitions(MODEL).get_repository_def()
        repository.load_all_definitions()
    for sensor in repository.sensor_defs:
        cursor = None
        for tick in ("first", "next"):
            context = dg.build_sensor_context(instance, cursor, repository_def=repository)
            with timed(f"{sensor.name}, {tick} tick"), context:
                cursor = sensor.evaluate_tick(context).cursor
    everything = repository.get_implicit_global_asset_job_def()
    # Every dimension has the same checks, so one of each name will do.
    for name, key in {key.name: key for key in sorted(repository.asset_graph.asset_check_keys)}.items():
        alone = everything.get_subset(asset_selection=set(), asset_check_selection={key})
        with timed(f"check {name}"):
            alone.execute_in_process(instance=instance)
    print(json.dumps(seconds))


if __name__ == "__main__":
    with dg.DagsterInstance.get() as opened:
        {"prepare": lambda _: None, "job": job, "parts": parts}[sys.argv[1]](opened)
