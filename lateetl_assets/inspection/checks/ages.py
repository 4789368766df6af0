"""The times from which ages are counted. A check that has one can fail while nothing is loaded."""

from datetime import datetime

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.audit.ledger import DATAFEED
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.inspection.checks.survey import Survey
from lateetl_assets.model.tables import DimensionTable
from lateetl_assets.schema.waiting import queued_rows
from lateetl_assets.warehouse.relations import is_in
from lateetl_assets.warehouse.sql import Sql, sql, template


def oldest_queued(survey: Survey) -> datetime | None:
    if not survey.state.counts.get("queued"):
        return None
    return _time(survey, sql("SELECT min(_received_at) FROM $rows AS queued", rows=queued_rows(survey.table)))


def oldest_inferred(dimension: DimensionTable, survey: Survey) -> datetime | None:
    if not survey.state.counts.get("inferred"):
        return None
    return _time(survey, sql("SELECT min(inferred_at) FROM $members AS m", members=inferred_since(dimension)))


def last_delivery(survey: Survey) -> datetime | None:
    """A load that only catches up with another table says nothing of this one's sources."""
    is_own = is_in("source", [feed.source_name for feed in survey.table.feeds])
    query = sql("SELECT max(received_at) FROM $datafeed WHERE $is_own", datafeed=DATAFEED, is_own=is_own)
    return _time(survey, query)


def inferred_since(dimension: DimensionTable) -> Sql:
    spelled = spelled_key(dimension.key)
    return template("inspection/inferred_since", dimension=dimension.table, audit=AUDIT, spelled=spelled)


def _time(survey: Survey, query: Sql) -> datetime | None:
    found: datetime | None = survey.engine.value(query)
    return found
