"""The editions that are refused, because of what would go with them."""

from lateetl_assets.loading.editions import Edition
from lateetl_assets.loading.recognition import Comparison, Series
from lateetl_assets.words import counted


def reason_to_refuse(
    series: Series, edition: Edition, comparison: Comparison, *, is_first: bool
) -> str | None:
    table, source, last = series.store.table, series.feed.source, edition[-1]
    is_empty = not any(comparison.good_rows[each.datafeed_key] for each in edition)
    if last.is_partial:
        return None
    if table.is_snapshot:
        if is_empty:
            return f"the snapshot has no rows that can be read, so it would delete every {table.noun}"
        living, going = comparison.deletions()
        if going > table.declared.max_deleted * living:
            return (
                f"the snapshot would delete {going:,} of the {counted(living, table.noun)} in the one "
                f"before it. If that is right, raise max_deleted from {table.declared.max_deleted}"
            )
    elif table.is_replaced_by_file and is_empty and not is_first:
        return "it has no rows that can be loaded, so it would replace every fact with nothing"
    elif last.gone and not (source.when_gone or table.is_replaced or series.feed.inline is not None):
        place = f", first on line {comparison.first_lost_line(last.datafeed_key)}" if source.is_files else ""
        return (
            f"it no longer has {counted(last.gone)} that it had before{place}. Under sources.{last.source}, "
            "set `when_gone: keep` if old rows drop out, or `when_gone: remove` if they were wrong or deleted"
        )
    return None
