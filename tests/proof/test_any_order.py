"""Any order of arrival gives the same warehouse.

Hypothesis draws a seed for each shape of model, and the seed gives the model, its loads and its rows.
A load costs much the same whatever its size, so each model carries many histories through the same
loads. A history is one case: a few members and facts, whose keys no other history shares.

    pytest tests/proof                           # the quick run: always seed 0
    LATEETL_PROOF_MODELS=5 pytest tests/proof    # a long run: five models of each shape
    LATEETL_PROOF_SEED=123 pytest tests/proof    # a long run of one seed, such as one that failed
"""

import os
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from tests.proof.deliveries import draw_history, draw_loads
from tests.proof.models import POLICIES, Draft
from tests.proof.shapes import SHAPES
from tests.proof.trial import differences, smallest, story

MODELS = int(os.environ.get("LATEETL_PROOF_MODELS", "0"))
SEED = int(os.environ.get("LATEETL_PROOF_SEED", "0"))
LOADS, HISTORIES = (5, 600) if MODELS or "LATEETL_PROOF_SEED" in os.environ else (4, 60)


def drawn(shape, seed):
    draft = Draft(Random(f"{shape} {seed}"))
    SHAPES[shape](draft)
    draft.model["sources"] = {name: {"when_gone": "keep"} for name in draft.sources}
    return draft


@pytest.mark.parametrize("shape", SHAPES)
@settings(
    max_examples=MODELS or 1,
    # A trial cuts its own failure down, in far fewer loads than shrinking would take.
    phases=[Phase.generate] if MODELS else [Phase.explicit],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@example(seed=SEED)
@given(seed=st.integers(0, 2**32))
def test_the_warehouse_agrees_with_the_reference_after_every_load(shape, seed):
    draft = drawn(shape, seed)
    loads = draw_loads(draft, LOADS)
    histories = [draw_history(draft, loads, is_first=number == 0) for number in range(HISTORIES)]
    if found := differences(draft, loads, histories):
        example_found = story(draft, *smallest(draft, loads, histories, found))
        pytest.fail(f"With seed {seed}:\n{example_found}", pytrace=False)


def test_the_usual_seed_draws_every_policy_and_every_type():
    models = [drawn(shape, 0).model for shape in SHAPES]
    references = [
        each for model in models for fact in model["facts"].values() for each in fact["references"].values()
    ]
    columns = [
        each
        for model in models
        for table in model["dimensions"].values()
        for each in table["columns"].values()
    ]

    def drawn_values(declarations, *keys):
        return {tuple(each.get(key) for key in keys) for each in declarations}

    assert drawn_values(references, "when_missing", "then") == drawn_values(POLICIES, "when_missing", "then")
    assert drawn_values(references, "when_empty") > {
        ("not_applicable",),
        ("unknown",),
        ("reject",),
        ("discard",),
    }
    assert (False,) in drawn_values(references, "repair")
    assert drawn_values(columns, "scd") > {(scd,) for scd in range(7)}
