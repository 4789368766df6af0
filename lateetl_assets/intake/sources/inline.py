"""Rows that are written in the model itself."""

from lateetl_assets.intake.contract import Delivery
from lateetl_assets.intake.formats.spool import Record, Shape, Spool
from lateetl_assets.intake.staging import Staging


def stage_inline(staging: Staging, delivery: Delivery) -> None:
    feed, spool = staging.feed, Spool(staging)
    shape = Shape(tuple(field.header or field.name for field in feed.fields), delimiter=",")
    records = (Record(line, [cell or "" for cell in row]) for line, row in enumerate(feed.inline or (), 1))
    spool.add(delivery.datafeed_key, delivery.landed.path, shape, records)
    spool.stage()
