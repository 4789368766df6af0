"""Rows that are written in the model itself."""

from collections.abc import Sequence

from lateetl_assets.intake.contract import Delivery, Fingerprint
from lateetl_assets.intake.formats.spool import Record, Shape, Spool
from lateetl_assets.intake.sources.reader import SingleOffer, digest
from lateetl_assets.intake.staging import Staging
from lateetl_assets.model.feed import Feed


class InlineReader(SingleOffer):
    def __init__(self, feed: Feed) -> None:
        checksum, rows = digest(feed.inline), len(feed.inline or ())
        super().__init__(
            feed.source_name, feed.source_name, Fingerprint(checksum, checksum, rows, kind="model")
        )

    def read(self, staging: Staging, deliveries: Sequence[Delivery]) -> None:
        [delivery], feed, spool = deliveries, staging.feed, Spool(staging)
        shape = Shape(tuple(field.header or field.name for field in feed.fields), delimiter=",")
        records = (
            Record(line, [cell or "" for cell in row]) for line, row in enumerate(feed.inline or (), 1)
        )
        spool.add(delivery.datafeed_key, delivery.landed.path, shape, records)
        spool.stage()
