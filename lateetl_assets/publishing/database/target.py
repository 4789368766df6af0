"""Publishing to a schema in PostgreSQL. Rows change in one transaction, so a reader sees whole loads."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import xxhash

from lateetl_assets.audit.execution import AUDIT
from lateetl_assets.changes.replaced import last_change_key
from lateetl_assets.intake.databases.connection import DatabaseError
from lateetl_assets.model.publish import PublishedSchema
from lateetl_assets.publishing.database.catalog import Relation, has_schema, relations
from lateetl_assets.publishing.database.label import LABEL, SchemaLabel
from lateetl_assets.publishing.database.layout import Layout, create_label, own_relations
from lateetl_assets.publishing.database.outline import Table, comments, outline
from lateetl_assets.publishing.database.rows import Transfer
from lateetl_assets.publishing.database.session import Session, spelled
from lateetl_assets.publishing.labels import ERASURE, copy_of_another, remember_places
from lateetl_assets.publishing.lineage import Lineage, whereabouts_of_files
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.sql import sql

log = logging.getLogger(__name__)

# Analysing an empty table leaves its commonest values in the statistics. One row has none.
_EMPTYING = """
    DELETE FROM {table} WHERE ctid <> (SELECT ctid FROM {table} LIMIT 1); ANALYZE {table}; DELETE FROM {table}
"""
# The run that has a copy's change key, and how often the model has changed since.
_SINCE = """
    SELECT
        max(run_id) FILTER (WHERE audit_key = $key),
        count(*) FILTER (WHERE audit_key > $key AND audit_key = execution_key AND module = 'model')
    FROM $audit
"""


class SchemaTarget:
    def __init__(self, warehouse: Warehouse, declared: PublishedSchema) -> None:
        self._warehouse, self.declared, self.name = warehouse, declared, str(declared)
        # In the warehouse's state: the last erasure that reached this schema, to know of it in an outage.
        self._reached = f"{ERASURE} at {self.name}"

    def publish(self, *, only_if_stale: bool, takes_over: bool) -> bool:
        """Whether it wrote. Taking over sends every row again."""
        with self._visit() as visit:
            if not (takes_over or visit.is_ours):
                raise DatabaseError(copy_of_another(visit.label.warehouse))
            remember_places(self._warehouse, self.name)
            if is_due := not (only_if_stale and visit.is_current):
                visit.publish(afresh=takes_over)
        return is_due

    def remove_if_recalled(self) -> None:
        """The tables stay, empty, for the sake of the grants and views on them."""
        state = self._warehouse.state
        if state.get(self._reached) == state.get(ERASURE):
            return
        with self._visit() as visit:
            if visit.is_ours and visit.is_recalled and visit.empty():
                log.warning("%s had forgotten values, and was emptied", self.name)

    @contextmanager
    def _visit(self) -> Iterator["_Visit"]:
        warehouse = self._warehouse
        with closing(Session(self.declared, warehouse.star.model.lock_timeout)) as session:
            yield _Visit(warehouse, session)
        if (erasure := warehouse.state.get(ERASURE)) != warehouse.state.get(self._reached):
            with warehouse.transaction():
                warehouse.state.set(self._reached, erasure)


class _Visit:
    """One transaction, in which no other publisher can touch the schema."""

    def __init__(self, warehouse: Warehouse, session: Session) -> None:
        self._warehouse, self._session = warehouse, session
        session.begin()
        self._found = relations(session)
        if LABEL in self._found and not self._found[LABEL].is_marked:
            raise DatabaseError(f"it has a table or view {LABEL} that lateetl did not make. Rename that")
        label = SchemaLabel.read(session) if LABEL in self._found else None
        self._comments = comments(warehouse.star)
        self._due = self._label_for_now()
        self.label = label or SchemaLabel(self._due.first_run, self._due.warehouse)

    @property
    def is_ours(self) -> bool:
        return (self.label.first_run, self.label.warehouse) == (self._due.first_run, self._due.warehouse)

    @property
    def is_recalled(self) -> bool:
        return self.label.erasure != self._due.erasure

    @property
    def is_current(self) -> bool:
        is_whole = self.label.entries.keys() == self._own.keys()
        return is_whole and replace(self.label, entries={}) == self._due

    def publish(self, *, afresh: bool) -> None:
        session, label, wanted = self._session, self.label, outline(self._warehouse)
        layout = Layout(session, wanted, self._found, label)
        if layout.add_columns():
            self._commit(replace(label, unaudited=None))
            _Visit(self._warehouse, session).publish(afresh=afresh)
            return
        if LABEL not in self._found:
            self._create_schema()
        layout.make_room()
        since = label.change_key if not afresh and self._can_follow() else None
        for table in wanted.values():
            if isinstance(table, Table):
                transfer = Transfer(table, self._warehouse.engine, session)
                transfer.carry_out(label.entries[table.name], since)
        layout.finish(self._comments)
        self._commit(replace(self._due, entries=label.entries))

    def empty(self) -> bool:
        """Whether there was anything to empty."""
        if tables := [name for name, each in self._own.items() if not each.is_view]:
            self._session.run(*(_EMPTYING.format(table=spelled(name)) for name in tables))
            self._commit(replace(self.label, run_id=None, erasure=self._due.erasure))
        return bool(tables)

    @property
    def _own(self) -> dict[str, Relation]:
        return own_relations(self._found, self.label)

    def _label_for_now(self) -> SchemaLabel:
        warehouse, lineage = self._warehouse, Lineage.of(self._warehouse)
        unaudited = repr((self._comments, whereabouts_of_files(warehouse)))
        return SchemaLabel(
            first_run=lineage.first_run,
            warehouse=warehouse.engine.location or str(warehouse.star.model.warehouse),
            change_key=last_change_key(warehouse.state),
            run_id=lineage.last_run,
            erasure=warehouse.state.get(ERASURE),
            unaudited=xxhash.xxh3_64_hexdigest(unaudited.encode()),
        )

    def _can_follow(self) -> bool:
        """Whether the changes since the copy's key are enough to bring it up to date."""
        since = sql(_SINCE, audit=AUDIT, key=self.label.change_key)
        [(run_then, model_changes)] = self._warehouse.engine.rows(since)
        # After a restore, that key is missing or is another run's. A change of model may hide an earlier one.
        return run_then is not None and run_then == self.label.run_id and model_changes <= 1

    def _create_schema(self) -> None:
        # IF NOT EXISTS would need the right to create schemas even where it exists.
        if not has_schema(self._session):
            self._session.run(f"CREATE SCHEMA {spelled(self._session.schema)}")
        create_label(self._session)

    def _commit(self, label: SchemaLabel) -> None:
        label.write(self._session)
        self._session.commit()
        if label.erasure != self.label.erasure:
            self._purge(
                [name for name, each in self._own.items() if name in label.entries and not each.is_view]
            )

    def _purge(self, tables: list[str]) -> None:
        """Deleted rows stay on disk until a vacuum, and their commonest values in the statistics."""
        for name in tables:
            self._session.run(
                f"VACUUM (ANALYZE, TRUNCATE false) {spelled(self._session.schema)}.{spelled(name)}"
            )
