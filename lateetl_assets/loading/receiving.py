"""One feed's staged deliveries are taken into a table, and each gets its receipt."""

from collections.abc import Sequence

from lateetl_assets.audit.ledger import Ledger, Receipt
from lateetl_assets.intake.contract import Staged
from lateetl_assets.loading.revision import Revision, Rows
from lateetl_assets.loading.stores import Store
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.paths import has_doubtful_date


def receive(
    store: Store, feed: Feed, receipts: Sequence[Receipt], staged: Staged, ledger: Ledger
) -> list[Receipt]:
    for each in receipts:
        each.audit_key = store.execution.key
        is_undated = each.dated is None and feed.source.is_files and not each.is_frame
        if each.datafeed_key in staged.refusals:
            each.refuse(staged.refusals[each.datafeed_key])
        elif is_undated and store.needs_path_dates and has_doubtful_date(each.home, feed.source.date_format):
            each.refuse(
                "the date in its path could have its day or its month first. Set `date_format` for the source"
            )
        elif is_undated and store.table.is_snapshot:
            each.refuse(f"a snapshot needs its date in its path, as in {feed.source_name}/2024-03-01.csv")
    refused, accepted = (
        [each for each in receipts if each.refusal],
        [each for each in receipts if not each.refusal],
    )
    if not accepted:
        return refused
    rows = None if staged.rows is None else Rows.of(store, staged)
    done = Revision(store, feed, ledger, accepted, rows).carry_out()
    return sorted([*refused, *done], key=lambda each: each.datafeed_key)
