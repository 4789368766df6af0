"""A table of a remote warehouse, typed where it lies."""

from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.readers.tables import Extract
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.engine import Engine


def stage_remotely(engine: Engine, feed: Feed, delivery: Delivery, extract: Extract) -> Staged:
    return Staged(None, {delivery.datafeed_key: "a table source needs a DuckDB warehouse"})
