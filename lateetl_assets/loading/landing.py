"""What a load expects of the landing folder as a whole."""

import logging
from contextlib import suppress
from pathlib import Path

from lateetl_assets.audit.ledger import Ledger
from lateetl_assets.errors import LateEtlError
from lateetl_assets.intake.sources.landing import untaken
from lateetl_assets.model.address import Address, DefaultFolder
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.words import some_of

log = logging.getLogger(__name__)


def landing_of(warehouse: Warehouse) -> Address:
    """Once the default folder has delivered a file, it must be there like any other."""
    landing = warehouse.star.landing
    if not isinstance(landing, DefaultFolder) or Path(landing).is_dir() or warehouse.is_new:
        return landing
    ledger, sources = Ledger(warehouse.engine), _file_sources(warehouse.star)
    receipts = (each for table in warehouse.star.tables for each in ledger.receipts(table, "loaded"))
    has_delivered = any(
        each.source in sources and not (each.is_frame or each.is_adopted) for each in receipts
    )
    return Address(landing) if has_delivered else landing


def warn_of_untaken_files(star: Star) -> None:
    """A file in a mistyped folder would wait there for good. A project's own files are no such mistake."""
    sources, landing = _file_sources(star), star.landing
    if not sources or (not landing.is_remote and star.folder.is_relative_to(Path(landing).resolve())):
        return
    # The right to list may cover only the sources' own folders, and any other failure fails their tables.
    with suppress(LateEtlError):
        if paths := untaken(landing, sources):
            log.warning("no source takes %s in the landing folder", some_of(paths, len(paths)))


def _file_sources(star: Star) -> dict[str, Source]:
    feeds = (feed for table in star.tables.values() for feed in table.feeds)
    return {feed.source_name: feed.source for feed in feeds if feed.inline is None and feed.source.is_files}
