"""Giving a schema the tables, columns, keys and comments of an outline.

Tables are altered and never replaced, so users' grants and views stay. Altering one keeps its readers out
until the commit, so columns are added in a transaction before the rows are sent, and dropped after.
"""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from lateetl_assets.intake.databases.connection import DatabaseError
from lateetl_assets.publishing.database.catalog import MARK, Relation, type_name
from lateetl_assets.publishing.database.label import LABEL, Entry, SchemaLabel
from lateetl_assets.publishing.database.outline import Table, View
from lateetl_assets.publishing.database.remaking import Remaking
from lateetl_assets.publishing.database.session import Session, literal, spelled
from lateetl_assets.warehouse.sql import render, sql

# PostgreSQL cuts a longer one short, without an error.
_LONGEST_NAME = 63


def create_label(session: Session) -> None:
    session.run(_creation(LABEL, {"label": "text"}))


def own_relations(found: Mapping[str, Relation], label: SchemaLabel) -> dict[str, Relation]:
    return {name: each for name, each in found.items() if name in label.entries and each.is_marked}


class Layout:
    """Its steps come in the order in which they are to be taken. Each keeps the label up to date."""

    def __init__(
        self,
        session: Session,
        wanted: Mapping[str, Table | View],
        found: Mapping[str, Relation],
        label: SchemaLabel,
    ) -> None:
        self._session, self._wanted, self._own = session, wanted, own_relations(found, label)
        for name, each in wanted.items():
            _check_names(name, *each.columns)
            if name in found and name not in self._own:
                raise DatabaseError(f"it has a table or view {name} that lateetl did not make. Rename that")
        self._entries = label.entries = {name: label.entries[name] for name in self._own}
        self._tables = [each for each in wanted.values() if isinstance(each, Table)]
        self._new = [
            each for each in self._tables if each.name not in self._own or self._own[each.name].is_view
        ]
        self._is_altered = False

    def add_columns(self) -> bool:
        """Whether there were any. They are empty until the rows are sent."""
        statements = []
        for table, found in self._kept_tables():
            entry = self._entries[table.name]
            if taken := set(table.columns).intersection(found.columns).difference(entry.columns):
                raise DatabaseError(f"{table.name} has a column {min(taken)} that lateetl did not make")
            for name, kind in _types(table).items():
                if name not in found.columns:
                    statements.append(f"ALTER TABLE {spelled(table.name)} ADD {spelled(name)} {kind}")
                    entry.columns, entry.definition = [*entry.columns, name], None
        self._session.run_between_readers(*statements)
        return bool(statements)

    def make_room(self) -> None:
        """Readers wait for the rows only if those cannot be sent to the tables as they are."""
        creations = [_creation(table.name, _types(table)) for table in self._new]
        rebuilding = [statement for each in self._kept_tables() for statement in self._rebuilding(*each)]
        if rebuilding or any(table.name in self._own for table in self._new):
            self._alter(*creations, *rebuilding)
        else:
            self._session.run(*creations)
        self._entries |= {table.name: Entry() for table in self._new}

    def finish(self, comments: Mapping[str, Mapping[str, str]]) -> None:
        """Indexes are built after the rows, because that is several times as fast."""
        for table in self._tables:
            self._session.run(*self._new_indexes(table))
        if not self._is_altered:
            self._alter()
        for name, each in self._wanted.items():
            self._entries[name].columns = [*each.columns]
            self._session.run(*self._new_comments(each, comments.get(name, {})))

    def _alter(self, *of_tables: str) -> None:
        """It takes all its locks or none, so it never waits for a reader who is waiting for it."""
        doomed = {name: found for name, found in self._own.items() if not self._can_stay(name, found)}
        remaking = self._remaking(doomed)
        views_first = sorted(doomed, key=lambda name: not doomed[name].is_view)
        for name in doomed:
            del self._own[name], self._entries[name]
        try:
            self._session.run_between_readers(
                *(f"DROP VIEW {name}" for name in remaking.views),
                *(
                    f"DROP {'VIEW' if doomed[name].is_view else 'TABLE'} {spelled(name)}"
                    for name in views_first
                ),
                *of_tables,
                *self._dropped_columns(),
                *self._new_views(),
                *reversed(remaking.views.values()),
            )
        except DatabaseError as error:
            raise _explained(error, remaking) from None
        remaking.restore_grants()
        self._is_altered = True

    def _can_stay(self, name: str, found: Relation) -> bool:
        """A view can only gain columns."""
        wanted = self._wanted.get(name)
        if isinstance(wanted, View):
            return found.is_view and found.columns.items() <= _types(wanted).items()
        return wanted is not None and not found.is_view

    def _remaking(self, doomed: Mapping[str, Relation]) -> Remaking:
        remaking = Remaking(self._session, [spelled(name) for name in doomed if doomed[name].is_view])
        for name in doomed.keys() & self._wanted.keys():
            remaking.add_readers_of(spelled(name))
            remaking.keep_grants(
                spelled(name), doomed[name].columns.keys() - self._wanted[name].columns.keys()
            )
        for table, found in self._kept_tables():
            if retyped := _retyped(table, found):
                remaking.add_readers_of(spelled(table.name), retyped)
        return remaking

    def _kept_tables(self) -> Iterator[tuple[Table, Relation]]:
        for table in self._tables:
            if (found := self._own.get(table.name)) and not found.is_view:
                yield table, found

    def _rebuilding(self, table: Table, found: Relation) -> Iterator[str]:
        retyped = _retyped(table, found).items()
        actions = [f"ALTER {spelled(name)} TYPE {kind} USING NULL" for name, kind in retyped]
        has_other_key = table.primary_key and found.primary_key != set(table.primary_key)
        if found.primary_key_name and has_other_key:
            actions.append(f"DROP CONSTRAINT {spelled(found.primary_key_name)}")
            actions += [f"ALTER {spelled(name)} DROP NOT NULL" for name in found.primary_key]
        if actions or has_other_key:
            self._entries[table.name].definition = None
        if actions:
            yield f"DELETE FROM {spelled(table.name)}"
            yield f"ALTER TABLE {spelled(table.name)} {', '.join(actions)}"

    def _new_indexes(self, table: Table) -> Iterator[str]:
        found, entry = self._own.get(table.name), self._entries[table.name]
        if table.primary_key and not (found and found.primary_key == set(table.primary_key)):
            yield f"ALTER TABLE {spelled(table.name)} ADD PRIMARY KEY ({spelled(*table.primary_key)})"
        for key in table.indexes:
            if [*key] not in entry.indexes:
                yield f"CREATE INDEX ON {spelled(table.name)} ({spelled(*key)})"
        entry.indexes = [[*key] for key in table.indexes]

    def _dropped_columns(self) -> Iterator[str]:
        for table, found in self._kept_tables():
            for name in set(self._entries[table.name].columns).intersection(found.columns):
                if name not in table.columns:
                    yield f"ALTER TABLE {spelled(table.name)} DROP {spelled(name)}"

    def _new_views(self) -> Iterator[str]:
        """A view goes on reading a table that was renamed, and not the one that is made in its place."""
        new_tables = {table.name for table in self._new}
        for view in (each for each in self._wanted.values() if isinstance(each, View)):
            before = self._own[view.name].columns if view.name in self._own else {}
            if before != _types(view) or new_tables & {each.name for each in view.query.find_all(exp.Table)}:
                self._entries.setdefault(view.name, Entry())
                names = [*dict.fromkeys((*before, *view.columns))]
                query = sql("SELECT $name FROM $rows AS $mark", name=names, rows=view.query, mark=MARK)
                yield f"CREATE OR REPLACE VIEW {spelled(view.name)} AS {render(query, 'postgres')}"

    def _new_comments(self, relation: Table | View, comments: Mapping[str, str]) -> Iterator[str]:
        entry, name = self._entries[relation.name], spelled(relation.name)
        due = {column: comments.get(column, "") for column in ("", *relation.columns)}
        whole = f"{'VIEW' if isinstance(relation, View) else 'TABLE'} {name}"
        for column, words in due.items():
            if words != entry.comments.get(column, ""):
                subject = f"COLUMN {name}.{spelled(column)}" if column else whole
                yield f"COMMENT ON {subject} IS {literal(words)}"
        entry.comments = {column: words for column, words in due.items() if words}


def _creation(name: str, types: Mapping[str, str]) -> str:
    columns = "".join(f"{spelled(column)} {kind}, " for column, kind in types.items())
    return f"CREATE TABLE {spelled(name)} ({columns}CONSTRAINT {MARK} CHECK (true))"


def _types(relation: Table | View) -> dict[str, str]:
    return {name: type_name(kind) for name, kind in relation.columns.items()}


def _retyped(table: Table, found: Relation) -> dict[str, str]:
    return {name: kind for name, kind in _types(table).items() if found.columns[name] != kind}


def _explained(error: DatabaseError, remaking: Remaking) -> DatabaseError:
    """PostgreSQL's own advice is to drop a user's view along with what it reads."""
    cause = str(error).partition(" HINT:")[0].rstrip(". ")
    if " depends on " in cause:
        return DatabaseError(
            f"{cause}. The model has changed that. Drop what depends on it, and publish again"
        )
    if remaking.views and error.sqlstate:
        views = ", ".join(remaking.views)
        return DatabaseError(
            f"of the views {views}, one cannot follow the model, so change or drop it: {cause}"
        )
    return error


def _check_names(*names: str) -> None:
    for name in names:
        if len(name.encode()) > _LONGEST_NAME:
            raise DatabaseError(f"the name {name!r} is longer than the {_LONGEST_NAME} bytes that it takes")
