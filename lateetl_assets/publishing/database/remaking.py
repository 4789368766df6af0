"""Making views again as they were, because PostgreSQL alters nothing that a view reads.

Names here are as SQL spells them.
"""

from collections.abc import Collection

from lateetl_assets.publishing.database.session import Session, literal, spelled

# A view with a trigger or a rule would lose it, so that is left for PostgreSQL to name as the obstacle.
_READERS = """
    SELECT DISTINCT CAST(CAST(reader.oid AS regclass) AS text)
    FROM pg_depend
    JOIN pg_rewrite ON classid = CAST('pg_rewrite' AS regclass) AND pg_rewrite.oid = objid
    JOIN pg_class AS reader ON reader.oid = ev_class AND reader.oid <> refobjid
    LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    WHERE refclassid = CAST('pg_class' AS regclass) AND refobjid = {relation} AND {is_read}
        AND relkind = 'v' AND NOT relhastriggers
        AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = reader.oid AND rulename <> '_RETURN')
"""
_MAKING = """
    SELECT concat_ws(
        '; ',
        format(
            'CREATE VIEW %s %s AS %s',
            name, 'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(name)
        ),
        format('ALTER VIEW %s OWNER TO %s', name, CAST(relowner AS regrole)),
        format('COMMENT ON VIEW %s IS %L', name, obj_description(name, 'pg_class')),
        (
            SELECT string_agg(
                format('COMMENT ON COLUMN %s.%I IS %L', name, attname, col_description(name, attnum)), '; '
            )
            FROM pg_attribute WHERE attrelid = name
        )
    )
    FROM pg_class JOIN (SELECT {relation} AS name) AS given ON oid = name
"""
_GRANTS = """
    SELECT
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
        privilege_type, CAST(attname AS text), is_grantable
    FROM (
        SELECT coalesce(relacl, acldefault('r', relowner)) AS acl, NULL AS attname
        FROM pg_class WHERE oid = {relation}
        UNION ALL SELECT attacl, attname FROM pg_attribute WHERE attrelid = {relation}
    ) AS lists, aclexplode(acl)
"""


class Remaking:
    """Works out the statements, and leaves running them to the caller, who has others to run between."""

    def __init__(self, session: Session, own_views: Collection[str]) -> None:
        self._session = session
        self._own = {
            name for each in own_views for (name,) in session.rows(f"SELECT CAST({_named(each)} AS text)")
        }
        # Users' views, each before those that it reads, with the statements that make it.
        self.views: dict[str, str] = {}
        self._grants: dict[str, list[str]] = {}

    def add_readers_of(self, relation: str, columns: Collection[str] = ()) -> None:
        """Users' views of these columns, or of any, and the views of those."""
        is_read = f"attname IN ({', '.join(map(literal, columns))})" if columns else "true"
        for (view,) in self._session.rows(_READERS.format(relation=_named(relation), is_read=is_read)):
            if view not in self._own and view not in self.views:
                self.add_readers_of(view)
                [(self.views[view],)] = self._session.rows(_MAKING.format(relation=_named(view)))
                self.keep_grants(view)

    def keep_grants(self, view: str, lost_columns: Collection[str] = ()) -> None:
        self._grants[view] = [
            f"GRANT {privilege} {f'({spelled(column)})' if column else ''} ON {view} TO {role}"
            + " WITH GRANT OPTION" * is_grantable
            for role, privilege, column, is_grantable in self._granted(view)
            if column not in lost_columns
        ]

    def restore_grants(self) -> None:
        """A new view has the schema's default grants, which may have been taken from the old one."""
        for view, grants in self._grants.items():
            roles = ", ".join({role for role, *_ in self._granted(view)})
            self._session.run(f"REVOKE ALL ON {view} FROM {roles}", *grants)

    def _granted(self, view: str) -> list[tuple[str, str, str | None, bool]]:
        return self._session.rows(_GRANTS.format(relation=_named(view)))


def _named(relation: str) -> str:
    return f"CAST({literal(relation)} AS regclass)"
