"""Giving a schema the tables, columns, keys and comments of an outline.

Tables are altered and never replaced, so users' grants and views stay. Altering one keeps its readers out
until the commit, so columns are added in a transaction before the rows are sent, and dropped after.
"""

from collections.abc import Iterator, Mapping

from lateetl_assets.intake.databases.connection import DatabaseError
from lateetl_assets.publishing.database.catalog import MARK, Relation, grants, type_name
from lateetl_assets.publishing.database.label import LABEL, Entry, SchemaLabel
from lateetl_assets.publishing.database.outline import Table, View
from lateetl_assets.publishing.database.session import Session, literal, spelled
from lateetl_assets.warehouse.sql import render, select

# PostgreSQL cuts a longer one short, without an error.
_LONGEST_NAME = 63


def create_label(session: Session) -> None:
    session.run(_creation(LABEL, {"label": "text"}))


def own_relations(found: Mapping[str, Relation], label: SchemaLabel) -> dict[str, Relation]:
    return {
        name: each
        for name, each in found.items()
        if name in label.entries and (each.is_marked or each.is_view)
    }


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
        self._regranted: list[str] = []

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
        """Only a change of a column's type or of a primary key keeps readers waiting for the rows."""
        for name, each in self._wanted.items():
            if name in self._own and self._own[name].is_view != isinstance(each, View):
                self._drop(name)
        if statements := [*self._changes_of_type_and_key()]:
            self._drop_views_that_cannot_follow(only_retyped=True)
            self._session.run_between_readers(*statements)
        for table in self._tables:
            if table.name not in self._own:
                self._session.run(_creation(table.name, _types(table)))
                self._entries[table.name] = Entry()

    def finish(self, comments: Mapping[str, Mapping[str, str]]) -> None:
        """Indexes are built after the rows, because that is several times as fast."""
        for table in self._tables:
            self._session.run(*self._new_indexes(table))
        self._drop_views_that_cannot_follow()
        gone = [name for name in self._own if name not in self._wanted]
        for name in sorted(gone, key=lambda name: not self._own[name].is_view):
            self._drop(name)
        self._session.run_between_readers(*self._dropped_columns(), *self._new_views(), *self._regranted)
        for name, each in self._wanted.items():
            self._entries[name].columns = [*each.columns]
            self._session.run(*self._new_comments(each, comments.get(name, {})))

    def _kept_tables(self) -> Iterator[tuple[Table, Relation]]:
        for table in self._tables:
            if (found := self._own.get(table.name)) and not found.is_view:
                yield table, found

    def _changes_of_type_and_key(self) -> Iterator[str]:
        for table, found in self._kept_tables():
            actions = [
                f"ALTER {spelled(name)} TYPE {kind} USING NULL"
                for name, kind in _types(table).items()
                if found.columns[name] != kind
            ]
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

    def _drop_views_that_cannot_follow(self, *, only_retyped: bool = False) -> None:
        """A view can only gain columns. One that is made afresh gets its grants back."""
        for name, found in [*self._own.items()]:
            view = self._wanted.get(name)
            if not (found.is_view and isinstance(view, View)):
                continue
            kept = (found.columns if only_retyped else {}) | _types(view)
            if not found.columns.items() <= kept.items():
                self._regranted += self._grants_on(view)
                self._drop(name)

    def _grants_on(self, view: View) -> Iterator[str]:
        for privilege, role, is_grantable, column in grants(self._session, view.name):
            if column is None or column in view.columns:
                granted = f"{privilege} ({spelled(column)})" if column else privilege
                option = " WITH GRANT OPTION" if is_grantable else ""
                yield f"GRANT {granted} ON {spelled(view.name)} TO {role}{option}"

    def _drop(self, name: str) -> None:
        kind = "VIEW" if self._own.pop(name).is_view else "TABLE"
        self._session.run_between_readers(f"DROP {kind} {spelled(name)}")
        del self._entries[name]

    def _dropped_columns(self) -> Iterator[str]:
        for table, found in self._kept_tables():
            for name in set(self._entries[table.name].columns).intersection(found.columns):
                if name not in table.columns:
                    yield f"ALTER TABLE {spelled(table.name)} DROP {spelled(name)}"

    def _new_views(self) -> Iterator[str]:
        for name, view in self._wanted.items():
            before = self._own[name].columns if name in self._own else {}
            if isinstance(view, View) and before != _types(view):
                self._entries.setdefault(name, Entry())
                query = select({column: column for column in (*before, *view.columns)}, view.query)
                yield f"CREATE OR REPLACE VIEW {spelled(name)} AS {render(query, 'postgres')}"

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


def _check_names(*names: str) -> None:
    for name in names:
        if len(name.encode()) > _LONGEST_NAME:
            raise DatabaseError(f"the name {name!r} is longer than the {_LONGEST_NAME} bytes that it takes")
