"""Applying a changed model without loading anything new, and giving consent to what it loses."""

from collections.abc import Collection

from lateetl_assets.audit.execution import Run
from lateetl_assets.evolution.plan import Consent, Step
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.star import Star
from lateetl_assets.operations.loader import Loader
from lateetl_assets.warehouse.opening import open_warehouse


def migrate(
    star: Star, *, drop: Collection[str] = (), forward_only: bool = False, run: Run | None = None
) -> tuple[list[Step], LoadResult]:
    """`drop` has the tables and `table.column`s that may be lost. A table still in the model loads again."""
    with open_warehouse(star) as warehouse:
        loader = Loader(warehouse, run or Run("migrate"))
        steps = loader.follow_model(Consent(drop, forward_only))
        result = loader.load(
            star.tables.values(), lambda feed, _: feed.table in drop or feed.inline is not None
        )
        return steps, result
