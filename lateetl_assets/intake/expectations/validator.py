"""Runs one expectation on one frame."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Any

import pandas as pd

from lateetl_assets.errors import ModelError

try:
    import great_expectations as gx
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )
    from great_expectations.exceptions.exceptions import GreatExpectationsError
    from great_expectations.expectations.registry import get_expectation_impl
except ImportError:
    raise ModelError("the model has expectations. Run: pip install 'lateetl[expectations]'") from None

_ERROR_LENGTH = 300


@dataclass(frozen=True)
class Verdict:
    success: bool
    # The frame's index of each unexpected row, or None if the frame was judged as a whole.
    unexpected: list[int] | None = None
    # How many rows `mostly` is a share of.
    considered: int = 0
    observed: float | None = None
    error: str | None = None


def new_context() -> Any:
    """A context that is kept in memory, reads no project on disk and sends nothing anywhere."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def build(expectation_type: str, arguments: Mapping[str, Any]) -> Any:
    try:
        kind = get_expectation_impl(expectation_type)
    except GreatExpectationsError:
        raise ValueError("Great Expectations has no such type") from None
    built = kind(**arguments)
    # Its fields would turn a time into a date.
    times = {key: value for key, value in arguments.items() if isinstance(value, datetime)}
    return built.copy(update=times)


class Validator:
    def __init__(self) -> None:
        asset = new_context().data_sources.add_pandas("lateetl").add_dataframe_asset("rows")
        self._batches = asset.add_batch_definition_whole_dataframe("chunk")

    def validate(self, expectation: Any, frame: pd.DataFrame) -> Verdict:
        try:
            batch = self._batches.get_batch({"dataframe": frame})
            result = batch.validate(expectation, result_format="COMPLETE")
        except Exception as error:  # An expectation that errors has failed, whatever it raised.
            return Verdict(False, error=_brief(error))
        if reported := _error_in(result.exception_info):
            return Verdict(False, error=reported)
        found, observed = result.result, result.result.get("observed_value")
        return Verdict(
            bool(result.success),
            found.get("unexpected_index_list"),
            found.get("element_count", 0) - (found.get("missing_count") or 0),
            float(observed) if isinstance(observed, Real) and math.isfinite(observed) else None,
        )


def _error_in(info: Mapping[str, Any] | None) -> str | None:
    """An error is told either at the top, or under the metric that raised it."""
    reports = [info] if not info or "raised_exception" in info else info.values()
    raised = (each for each in reports if each and each["raised_exception"])
    return next((_brief(each["exception_message"]) for each in raised), None)


def _brief(error: object) -> str:
    return " ".join(str(error).split())[:_ERROR_LENGTH] or type(error).__name__
