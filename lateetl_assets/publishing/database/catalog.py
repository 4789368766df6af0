"""What a schema in PostgreSQL holds now."""

from dataclasses import dataclass, field

from lateetl_assets.model.types import ColumnType
from lateetl_assets.publishing.database.session import Session, literal

# A constraint of each of our tables, and an alias in each view. What has taken its name since lacks it.
MARK = "made_by_lateetl"

_SPELLINGS = {"integer": "bigint", "double": "double precision", "timestamp": "timestamp without time zone"}
_COLUMNS = """
    SELECT
        CAST(relname AS text), relkind = 'v',
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = pg_class.oid AND conname = {mark})
            OR (relkind = 'v' AND strpos(pg_get_viewdef(pg_class.oid), {mark}) > 0),
        CAST(attname AS text), format_type(atttypid, atttypmod),
        CAST(primary_key.conname AS text), attnum = ANY (primary_key.conkey)
    FROM pg_class
    JOIN pg_namespace ON pg_namespace.oid = relnamespace
    LEFT JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_constraint AS primary_key ON conrelid = pg_class.oid AND contype = 'p'
    WHERE nspname = {schema}
    ORDER BY attnum
"""


@dataclass
class Relation:
    is_view: bool
    is_marked: bool
    # With their types, as `type_name` spells them.
    columns: dict[str, str] = field(default_factory=dict)
    primary_key: set[str] = field(default_factory=set)
    primary_key_name: str | None = None


def relations(session: Session) -> dict[str, Relation]:
    found: dict[str, Relation] = {}
    query = _COLUMNS.format(mark=literal(MARK), schema=literal(session.schema))
    for name, is_view, is_marked, column, kind, key_name, is_in_key in session.rows(query):
        relation = found.setdefault(name, Relation(is_view, is_marked, primary_key_name=key_name))
        relation.columns[column] = kind
        if is_in_key:
            relation.primary_key.add(column)
    return found


def has_schema(session: Session) -> bool:
    return bool(session.rows(f"SELECT 1 FROM pg_namespace WHERE nspname = {literal(session.schema)}"))


def type_name(column_type: ColumnType) -> str:
    return _SPELLINGS.get(column_type.kind) or str(column_type).replace("decimal", "numeric")
