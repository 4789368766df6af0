"""Rows that were left out: the rejects that someone can still mend, and why rows were discarded."""

from pathlib import Path

from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.inspection.wording import BLANKED, QUOTED
from lateetl_assets.intake.sources.landing import is_remote, list_landed
from lateetl_assets.model.tables import StarTable
from lateetl_assets.schema.views import discarded_by_policy, rejects_of
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import is_in, where
from lateetl_assets.warehouse.sql import Sql, sql, template, text


def standing_rejects(warehouse: Warehouse, table: StarTable) -> Sql:
    """Those that are still in their file, while that is still in the landing folder."""
    unmended = where(rejects_of(table), "is_in_file")
    deleted = is_in("datafeed_key", _deleted(warehouse, table, unmended))
    return where(unmended, "NOT $deleted", deleted=deleted)


def by_reason(rejects: Sql) -> Sql:
    """A row for each file and kind of reason, the commonest first. It holds no value of a rejected row."""
    return template(
        "inspection/rejects_by_reason", rejects=rejects, quoted=text(QUOTED), blanked=text(BLANKED)
    )


def discards_by_reason(table: StarTable) -> Sql:
    query = (
        "SELECT reason, count(*) AS row_count FROM $rows AS r GROUP BY reason ORDER BY row_count DESC, reason"
    )
    return sql(query, rows=discarded_by_policy(table))


def _deleted(warehouse: Warehouse, table: StarTable, rejects: Sql) -> list[int]:
    """With no landing folder in sight, as on another machine, no file is known to be deleted."""
    landing = warehouse.star.landing
    is_in_sight = is_remote(landing) or Path(landing).is_dir()
    if not (is_in_sight and warehouse.state.of(table.name).totals["rejected"]):
        return []
    query = """
        SELECT datafeed_key, source, path FROM $datafeed
        WHERE datafeed_key IN (SELECT datafeed_key FROM $rejects AS reject)
    """
    deliveries = warehouse.engine.rows(sql(query, datafeed=DATAFEED, rejects=rejects))
    sources = {source for _, source, _ in deliveries}
    landed = {
        feed.source_name: {each.path for each in list_landed(landing, feed.source_name, feed.source)}
        for feed in table.feeds
        if feed.source_name in sources and feed.source.is_files and feed.inline is None
    }
    return [
        key
        for key, source, path in deliveries
        if source in landed and path not in landed[source] and not path.startswith(f"{source} (frame")
    ]
