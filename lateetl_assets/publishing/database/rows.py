"""Bringing one published table's rows up to date, by sending only what changed."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import xxhash

from lateetl_assets.audit.indicators import KEYS_PER_EXECUTION
from lateetl_assets.changes.replaced import Past
from lateetl_assets.model.types import TEXT, TableColumn
from lateetl_assets.publishing.database.label import Entry
from lateetl_assets.publishing.database.outline import Table, published_rows
from lateetl_assets.publishing.database.session import Session, spelled
from lateetl_assets.publishing.digests import differing
from lateetl_assets.warehouse.engine import Engine
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, select, sql

log = logging.getLogger(__name__)

# The keys of a declaration that say which of its values goes under which name.
_NAMING = {"columns", "references", "dates"}
_GONE = "lateetl_gone_keys"


@dataclass(frozen=True)
class Transfer:
    table: Table
    engine: Engine
    session: Session

    def carry_out(self, entry: Entry, since: int | None) -> None:
        """The copy has the changes up to the key `since`. With None, nothing in it can be relied on."""
        table, definition = self.table, self._definition
        if since is None or entry.definition != definition:
            self._refill(entry)
        elif table.past is None:
            self._replace_parts(entry)
        elif not self._follow(table.past, since):
            log.warning("%s lacked rows that were published, so it is filled afresh", table.name)
            self._refill(entry)
        entry.definition = definition

    @property
    def _definition(self) -> str:
        """A change of model can move every row's values to other columns without replacing a row."""
        table = self.table
        declared = table.past and table.past.table.declared.model_dump_json(
            include=_NAMING, exclude_defaults=True
        )
        return xxhash.xxh3_64_hexdigest(
            repr((table.columns, table.primary_key, table.parts, declared)).encode()
        )

    def _refill(self, entry: Entry) -> None:
        # TRUNCATE would keep readers out, and show an empty table to those who began before it.
        self.session.run(f"DELETE FROM {spelled(self.table.name)}")
        entry.digests = {}
        if self.table.past:
            self._send(self.table.rows)
        else:
            self._replace_parts(entry)

    def _replace_parts(self, entry: Entry) -> None:
        table, parts = self.table, self.table.parts
        digests = parts.digests(self.engine, table.rows, [*table.columns])
        changed = differing(entry.digests, digests)
        if old := [part for part in changed if str(part) in entry.digests]:
            self.session.run(f"DELETE FROM {spelled(table.name)} WHERE {spelled(parts.among(old))}")
        if new := [part for part in changed if str(part) in digests]:
            self._send(where(table.rows, "$is_new", is_new=parts.among(new)))
        entry.digests = digests

    def _follow(self, past: Past, since: int) -> bool:
        """False if the copy lacks a row that it should have. Rows that came and went since are not sent."""
        key, first = self.table.primary_key, since + KEYS_PER_EXECUTION
        is_new = sql("$stamp >= $first", stamp=past.stamp, first=first)
        replaced = where(past.replaced, "_replaced_key >= $first AND NOT $is_new", first=first, is_new=is_new)
        if not self._delete(published_rows(past, key, replaced)):
            return False
        self._send(published_rows(past, key, where(past.present, "$is_new", is_new=is_new)))
        return True

    def _delete(self, rows: Sql) -> bool:
        session, name, key = self.session, spelled(self.table.name), self.table.primary_key
        session.run(f"CREATE TEMPORARY TABLE {_GONE} AS SELECT {spelled(*key)} FROM {name} LIMIT 0")
        due = session.append(_GONE, self._batches(rows, *key), is_temporary=True)
        is_same = spelled(sql("all_of(gone.$key = published.$key)", key=key))
        # The limit on each search leaves the planner no plan but to look every key up.
        found = f"""
            SELECT found.ctid FROM pg_temp.{_GONE} AS gone,
            LATERAL (SELECT ctid FROM {name} AS published WHERE {is_same} LIMIT 1) AS found
        """
        deleted = session.run(f"DELETE FROM {name} WHERE ctid = ANY (ARRAY({found}))")
        session.run(f"DROP TABLE pg_temp.{_GONE}")
        return deleted == due

    def _send(self, rows: Value) -> None:
        self.session.append(self.table.name, self._batches(rows, *self.table.columns))

    def _batches(self, rows: Value, *names: str) -> Iterator[Any]:
        columns = [TableColumn(name, self.table.columns[name]) for name in names]
        return self.engine.arrow(select({each.name: _storable(each) for each in columns}, rows), columns)


def _storable(column: TableColumn) -> Sql:
    """PostgreSQL's text cannot hold NUL, and one such value would stop every publish from then on."""
    typed = cast(column, column.type)
    return sql("replace($typed, chr(0), chr(65533))", typed=typed) if column.type == TEXT else typed
