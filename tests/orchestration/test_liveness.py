"""Which silent runs are ended. The clock that judges them is moved on, since Dagster's cannot be."""

from dataclasses import replace
from datetime import timedelta

import dagster as dg
import pytest

from lateetl_assets.model.clock import utc_now
from lateetl_assets.orchestration import liveness
from lateetl_assets.orchestration.deployment import Deployment
from lateetl_assets.orchestration.runs import STAR_TAG
from tests.orchestration.served import wait_for
from tests.orchestration.shop import SHOP

Status = dg.DagsterRunStatus
STEP, POOL = "lateetl/lateetl_step", "lateetl_warehouse"


@pytest.fixture
def deployment(project):
    project.model(SHOP)
    return Deployment(project.star)


def add(instance, job, step=None, status=Status.STARTED):
    run = instance.add_run(dg.DagsterRun(job, status=status, tags={STAR_TAG: "lateetl"}))
    if step:
        instance.add_run_tags(run.run_id, {STEP: step.format(id=run.run_id)})
    return run.run_id


def ended(deployment, instance, monkeypatch, after=timedelta(minutes=10)):
    monkeypatch.setattr(liveness, "utc_now", lambda: utc_now() + after)
    liveness.end_killed_runs(deployment, instance, ["lateetl_load"])
    return {run.run_id for run in instance.get_runs() if run.is_finished}


@pytest.mark.parametrize(
    ("job", "step", "status", "is_ended"),
    [
        ("lateetl_load", "working in {id}", Status.STARTED, True),
        ("lateetl_load", "working in {id}", Status.CANCELING, True),
        # Nothing but our step could keep it busy.
        ("lateetl_load", None, Status.STARTED, True),
        ("lateetl_load", "done", Status.STARTED, True),
        ("lateetl_export", None, Status.STARTING, False),
        ("nightly", "working in {id}", Status.STARTED, True),
        # A user's job with a name like ours: before our step has its pod, after it, and as a retry.
        ("lateetl_export", None, Status.STARTED, False),
        ("lateetl_export", "done", Status.STARTED, False),
        ("lateetl_export", "working in the first attempt", Status.STARTED, False),
    ],
)
def test_only_our_own_step_is_judged(deployment, instance, monkeypatch, job, step, status, is_ended):
    add(instance, job, step, status)
    assert not ended(deployment, instance, monkeypatch, after=timedelta())
    assert bool(ended(deployment, instance, monkeypatch)) == is_ended


@pytest.mark.parametrize(("monitoring", "minutes"), [(False, 31), (True, None)])
def test_a_run_has_the_instances_time_to_start(deployment, monkeypatch, monitoring, minutes):
    settings = {"run_monitoring": {"enabled": monitoring, "start_timeout_seconds": 1800}}
    with dg.DagsterInstance.ephemeral(settings=settings) as instance:
        add(instance, "lateetl_load", status=Status.STARTING)
        ended_after = (
            each for each in (29, 31) if ended(deployment, instance, monkeypatch, timedelta(minutes=each))
        )
        assert next(ended_after, None) == minutes


def test_a_run_goes_on_if_its_executor_saw_our_step_end(deployment, instance, monkeypatch):
    @dg.op
    def lateetl_tables():
        raise SystemError

    run_id = add(instance, "nightly", "working in {id}")
    crash = dg.GraphDefinition("nightly", node_defs=[lateetl_tables])
    for event in crash.execute_in_process(raise_on_error=False).all_node_events:
        instance.report_dagster_event(event, run_id)
    assert not ended(deployment, instance, monkeypatch)


@pytest.mark.parametrize("dagster_noticed", [False, True])
def test_a_killed_run_gives_its_slot_to_the_one_that_waits(deployment, monkeypatch, dagster_noticed):
    with dg.instance_for_test() as instance:
        storage = instance.event_log_storage
        storage.set_concurrency_slots(POOL, 1)
        waiting, killed = add(instance, "lateetl_load"), add(instance, "lateetl_load", "working in {id}")
        claims = [storage.claim_concurrency_slot(POOL, run, "lateetl_tables") for run in (killed, waiting)]
        assert [each.is_claimed for each in claims] == [True, False]
        if dagster_noticed:
            instance.report_run_failed(instance.get_run_by_id(killed))

        monkeypatch.setattr(liveness, "_POOL_LAG", timedelta(hours=1))
        assert ended(deployment, instance, monkeypatch) == {killed}
        assert storage.claim_concurrency_slot(POOL, waiting, "lateetl_tables").is_claimed
        assert ended(deployment, instance, monkeypatch, after=timedelta(hours=2)) == {killed, waiting}


def test_a_working_step_keeps_touching_its_run(deployment):
    model = deployment.star.model
    brief = model.automation.model_copy(update={"dead_after": timedelta(seconds=0.6)})
    deployment = Deployment(replace(deployment.star, model=model.model_copy(update={"automation": brief})))
    with dg.instance_for_test() as instance:
        run_id = add(instance, "nightly")
        with liveness.heartbeat(deployment, instance, run_id):
            first = instance.get_run_record_by_id(run_id).update_timestamp
            wait_for(lambda: instance.get_run_record_by_id(run_id).update_timestamp > first, 60)
        assert instance.get_run_by_id(run_id).tags[STEP] == "done"
        instance.delete_run(run_id)
