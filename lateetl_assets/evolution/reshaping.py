"""Stored rows, in the columns that a changed model calls for."""

from collections.abc import Iterator, Mapping

from lateetl_assets.audit.indicators import Indicator, flags, flags_of
from lateetl_assets.audit.ledger import RECEIPTS
from lateetl_assets.dimensions.adopted import is_adopted
from lateetl_assets.dimensions.members import NOT_APPLICABLE, UNKNOWN
from lateetl_assets.dimensions.records import record_columns, time_of
from lateetl_assets.dimensions.time import instant
from lateetl_assets.evolution.diff import TableChange, can_convert, profile_layout
from lateetl_assets.facts.stored import IS_LOADED, recall, unless_recoverable
from lateetl_assets.model.lookups import Link
from lateetl_assets.model.tables import SOURCE, Columns, DimensionTable, FactTable, StarTable
from lateetl_assets.model.types import TIMESTAMP, TableColumn
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, node, select, sql, text


def converted_rows(change: TableChange) -> Sql:
    """A fact's rows, with every natural key, or a dimension's records. New columns are empty."""
    old, new = change.old, change.new
    rows = recall(old, old.rows) if isinstance(old, FactTable) else old.records
    values = carried_over(stored_columns(old), stored_columns(new), change)
    values |= {column.name: cast(None, column.type) for column in change.added}
    values |= {column.name: _converted(origin, column, change) for column, origin in change.origins.items()}
    if SOURCE.name in values:
        named = """
            SELECT stored.*, receipt.source AS _delivered_by FROM $rows AS stored
            JOIN $receipts AS receipt
                ON receipt.table_name = $table AND receipt.datafeed_key = stored.datafeed_key
        """
        rows = sql(named, rows=rows, receipts=RECEIPTS, table=text(new.name))
        values[SOURCE.name] = "_delivered_by"
    return select(values, rows)


def carried_over(old: Columns, new: Columns, change: TableChange | None = None) -> dict[str, Value]:
    """Each new column takes the values of its namesake, if it can hold them."""
    by_name = {column.name.lower(): column for column in old}
    values: dict[str, Value] = {}
    for column in new:
        old_name = change.old_name(column.name) if change else column.name
        origin = by_name.get(column.name.lower()) or by_name.get(old_name.lower())
        fits = origin and can_convert(origin.type, column.type)
        values[column.name] = cast(origin if fits else None, column.type)
    return values


def finished_facts(change: TableChange, rows: Sql) -> Sql:
    """A loaded row starts out lacking what is yet to be looked up, so that no policy takes it out."""
    fact = change.new
    assert isinstance(fact, FactTable)
    is_loaded = sql(IS_LOADED)
    values: dict[str, Value] = {column.name: column for column in fact.columns}
    for name, key in _placeholders(change, fact):
        values[name] = sql("CASE WHEN $is_loaded THEN $key END", is_loaded=is_loaded, key=key)
    values |= {lookup.missing: is_loaded for lookup in change.new_lookups}
    for name, link in fact.recoverable.items():
        # A key that reads differently is no longer that of the member to which the row points.
        if link not in change.new_lookups and not {each.name for each in change.reread} & {
            part.name for part in link.key
        }:
            values[name] = unless_recoverable(name, link, is_loaded)
    return select(values, rows)


def finished_records(change: TableChange, rows: Sql, times: Sql) -> Sql:
    """Each record's times, and whether it is a deletion, as the model now has them.

    `times` has the time that each delivery speaks for.
    """
    old, new = change.old, change.new
    assert isinstance(old, DimensionTable) and isinstance(new, DimensionTable)
    declared = new.declared
    values: dict[str, Value] = {column.name: column for column in record_columns(new)}
    # The deletions that snapshots and adopted history imply have no flag of their own.
    is_implied = sql("_is_deleted AND (_line = 0 OR $is_adopted)", is_adopted=is_adopted(new))
    values["_is_deleted"] = sql(
        "$is_implied OR coalesce($deleted, false)", is_implied=is_implied, deleted=declared.deleted
    )
    if not declared.snapshot:
        values["_ends_at"] = time_of(new, declared.ends_at)
        for name, value in _dating(change, old, new).items():
            unless_adopted = "CASE WHEN $is_adopted THEN $name ELSE $value END"
            values[name] = sql(unless_adopted, is_adopted=is_adopted(new), name=name, value=value)
        timed = """
            SELECT record.*, delivery._as_of FROM $rows AS record
            JOIN $times AS delivery ON delivery.datafeed_key = record.datafeed_key
        """
        rows = sql(timed, rows=rows, times=times)
    return select(values, rows)


def reshaped_versions(change: TableChange) -> Sql:
    """The real and inferred versions. The dimension's rebuild then gives them their new values."""
    old, new = change.old, change.new
    assert isinstance(old, DimensionTable) and isinstance(new, DimensionTable)
    values = carried_over(old.columns, new.columns, change)
    values |= {link.surrogate_key: UNKNOWN for link in new.links if link in change.new_lookups}
    if new.of_type(5) and not (old.of_type(5) and profile_layout(old) == profile_layout(new)):
        values[new.profile_key] = UNKNOWN
    return select(values, where(old.table, "$key > 0", key=old.surrogate_key))


def _placeholders(change: TableChange, fact: FactTable) -> Iterator[tuple[str, Value]]:
    """Special members, until the fact is rebuilt. Under `repair: false`, a -1 would be there to stay."""
    old_columns = {column.name for column in stored_columns(change.old)}
    for link in (each for each in change.new_lookups if isinstance(each, Link)):
        yield link.surrogate_key, UNKNOWN if link.repair else NOT_APPLICABLE
    for link in fact.profiled:
        was = change.old_lookup(link)
        if not (isinstance(was, Link) and profile_layout(was.target) == profile_layout(link.target)):
            yield link.profile_key, UNKNOWN
    yield from ((name, UNKNOWN) for name in fact.dates if name not in old_columns)


def _dating(change: TableChange, old: DimensionTable, new: DimensionTable) -> Mapping[str, Value]:
    stated = time_of(new, new.declared.effective_at)
    undated = Indicator.has_defaulted_date | Indicator.is_adjusted
    audit_key = node("audit_key")
    if new.declared.effective_at and not old.declared.effective_at:
        audit_key = sql("audit_key - $flags", flags=flags_of("audit_key", undated))
    is_undated = sql("$needs_dates AND $stated IS NULL", needs_dates=new.needs_dates, stated=stated)
    own = flags_of(audit_key)
    is_redated = old.declared.effective_at != new.declared.effective_at or any(
        each.name == new.declared.effective_at for each in change.reread
    )
    loaded_at = "_as_of" if is_redated else "_effective_at"
    return {
        "_effective_at": sql("coalesce($stated, $loaded_at)", stated=stated, loaded_at=loaded_at),
        "audit_key": sql("$key - $own + $all", key=audit_key, own=own, all=flags({undated: is_undated}, own)),
    }


def _converted(origin: TableColumn, column: TableColumn, change: TableChange) -> Sql:
    if column.type == TIMESTAMP:
        return instant(origin, change.new.feeds[-1].timezone)
    return cast(origin, column.type)


def stored_columns(table: StarTable) -> Columns:
    return table.columns if isinstance(table, FactTable) else record_columns(table)
