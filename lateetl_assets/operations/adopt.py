"""History that was kept elsewhere becomes a dimension's first records, and its versions keep their keys.

Being records like any others, they give way to later corrections and back-dated changes.
"""

import glob
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from lateetl_assets.audit.execution import Execution, Run
from lateetl_assets.audit.ledger import DeliveryRow, Receipt, adopted_path
from lateetl_assets.dimensions.adopted import OldVersions, adoption_fields
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.intake.contract import Delivery, Staged
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.loading.revision import Rows
from lateetl_assets.loading.stores import store_of
from lateetl_assets.loading.table_load import conclude
from lateetl_assets.model.base import choices, time_zone
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.expression import parse_table
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.source import Source
from lateetl_assets.model.star import Star
from lateetl_assets.operations.loader import Loader, loader_for
from lateetl_assets.warehouse.duckdb.engine import connect
from lateetl_assets.warehouse.opening import open_warehouse
from lateetl_assets.warehouse.sql import Sql, sql


@dataclass(frozen=True)
class History:
    """Where the old versions are: a file, a table in the warehouse, or a table in a DuckDB file."""

    file: Path | None = None
    table: str | None = None
    # The names of its columns, where they are not the usual ones or dbt's.
    key: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    deleted: str | None = None
    # The zone of its times. With none, that of the dimension's source.
    timezone: str | None = None

    def __post_init__(self) -> None:
        try:
            time_zone("UTC" if self.timezone is None else self.timezone)
        except ValueError as error:
            raise UsageError(str(error)) from None


@dataclass(frozen=True)
class Adoption:
    members: int
    versions: int
    keys_kept: int
    # Old versions that are now part of a neighbour.
    merged: int
    # The old table's own Unknown and Not Applicable rows.
    placeholders: int


def adopt(
    star: Star, name: str, history: History, *, merge: bool = False, run: Run | None = None
) -> Adoption:
    """Take in all of the history or, if any of it would be lost, none."""
    if name not in star.model.dimensions:
        raise UsageError(f"{name!r} is not a dimension. {choices(name, star.model.dimensions)}")
    dimension = star.dimensions[name]
    with _located(history) as (folder, source), open_warehouse(star) as warehouse:
        loader = loader_for(warehouse, run or Run("adopt"))
        if warehouse.state.of(name).received or warehouse.state.highest_key(dimension.table):
            raise UsageError(f"{dimension.table} has rows already. History is adopted before the first load")
        loader.begin_work()
        with loader.noting_failure():
            intake, feed = Intake(warehouse.engine, folder), _feed(dimension, source, history)
            adoption = _take_in(dimension, feed, intake, loader, merge)
        if not (result := loader.finish(LoadResult(loader.run.id))).ok:
            advice = f"the history is in {dimension.table}. Mend that, and run `lateetl load`"
            raise LateEtlError("\n".join([*result.failed_checks, advice]))
        return adoption


def _take_in(dimension: DimensionTable, feed: Feed, intake: Intake, loader: Loader, merge: bool) -> Adoption:
    [landed] = intake.offered(feed)
    key = max(loader.ledger.datafeeds, default=0) + 1
    delivery = Delivery(key, landed, intake.fingerprint(feed, landed).checksum)
    execution = loader.execution(dimension)
    with intake.stage(feed, [delivery]) as staged, loader.warehouse.transaction():
        old = OldVersions(dimension, _sound_rows(dimension, staged, execution), feed.timezone, execution)
        _enter_in_ledger(loader, execution, delivery, old.store_as_records())
        conclude(dimension, loader.ledger, execution)
        # Nobody has seen the keys that this replaces, so it is no change.
        with execution.engine.writing_through(None):
            keys_kept, merged = old.hand_over_keys(may_merge=merge)
    counts = execution.table_state.counts
    return Adoption(counts["members"], counts["versions"], keys_kept, merged, old.placeholders)


@contextmanager
def _located(history: History) -> Iterator[tuple[str, Source]]:
    """A folder and a source in it, from which intake can read the history."""
    if history.file and not history.file.is_file():
        raise UsageError(f"{history.file} is not a file")
    try:
        table = parse_table(history.table) if history.table else None
    except ValueError as error:
        raise UsageError(str(error)) from None
    if history.file is None and table is None:
        raise UsageError("Name the history: a file, a table in the warehouse, or a DuckDB file and its table")
    with ExitStack() as stack:
        file = _exported(history.file, table, stack) if history.file and table else history.file
        source = Source(files=(glob.escape(file.name),)) if file else Source(table=history.table)
        yield str(file.absolute().parent if file else ""), source


def _exported(database: Path, table: Sql, stack: ExitStack) -> Path:
    try:
        with closing(connect(database, read_only=True)) as connection:
            return stack.enter_context(Workspace(connection)).spill(table)
    except duckdb.Error as error:
        raise LateEtlError(f"{database} cannot be read: {error}") from error


def _feed(dimension: DimensionTable, source: Source, history: History) -> Feed:
    usual = dimension.feeds[0]
    fields = adoption_fields(dimension, history.key, history.valid_from, history.valid_to, history.deleted)
    source = source.model_copy(update={"nulls": usual.source.nulls})
    return Feed(dimension.name, usual.source_name, source, history.timezone or usual.timezone, fields)


def _sound_rows(dimension: DimensionTable, staged: Staged, execution: Execution) -> Sql:
    if staged.rows is None:
        raise LateEtlError(f"Nothing was adopted, because {'; '.join(staged.refusals.values())}")
    rows = Rows.of(store_of(dimension, execution), staged)
    if rows.bad is not None:
        first = sql("SELECT _line, _rejection FROM $bad AS bad ORDER BY _line LIMIT 1", bad=rows.bad)
        [(line, reason)] = execution.engine.rows(first)
        raise LateEtlError(f"Nothing was adopted, because of line {line}: {reason}")
    return rows.all


def _enter_in_ledger(loader: Loader, execution: Execution, delivery: Delivery, records: int) -> None:
    landed = replace(delivery.landed, path=adopted_path(execution.name))
    about = (landed.source, landed.path, landed.size, landed.modified_at, delivery.checksum)
    loader.ledger.write_datafeeds([DeliveryRow(delivery.datafeed_key, *about, loader.run.now, loader.run.id)])
    key, now = delivery.datafeed_key, loader.run.now
    receipt = Receipt(execution.name, key, landed.source, landed.path, key, key, now, audit_key=execution.key)
    receipt.received = records
    loader.ledger.write_receipts(execution.name, [receipt])
    execution.counts["rows_received"] = records
