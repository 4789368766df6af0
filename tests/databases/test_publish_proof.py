"""After any of the proof's operations, a published schema equals the warehouse, by following its changes."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import invariant, run_state_machine_as_test

from lateetl_assets.audit.execution import Run
from lateetl_assets.model.publish import PublishedSchema
from lateetl_assets.operations.publish import publish
from tests.databases.served import assert_equal_to_warehouse
from tests.proof.operations.test_operations import SEED, SEQUENCES, Operations

pytestmark = pytest.mark.system


def test_the_schema_follows_random_operations(postgresql, caplog):
    target, compared = PublishedSchema(url=postgresql.url, schema="star"), []

    class Published(Operations):
        def __init__(self):
            super().__init__()
            postgresql.run("DROP SCHEMA IF EXISTS star CASCADE")

        @invariant()
        def is_equal(self):
            star = self.warehouse.planned
            publish(replace(star, model=star.model.model_copy(update={"publish": (target,)})), Run("publish"))
            assert_equal_to_warehouse(self.warehouse, postgresql)
            compared.append(star)

    options = settings(
        max_examples=max(2, SEQUENCES // 2),
        stateful_step_count=4,
        database=None,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(Published), settings=options)
    assert compared and "filled afresh" not in caplog.text
