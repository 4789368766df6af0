"""The public views: a fact's rows by state, each table's rejects, and a dimension under each of its roles."""

from lateetl_assets.audit.absences import absences
from lateetl_assets.audit.ledger import DATAFEED, SET_ASIDE, SET_ASIDE_COLUMNS
from lateetl_assets.changes.signed import changes_view
from lateetl_assets.dimensions.calendar import CALENDAR, calendar_view, days_table
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.facts.stored import public_columns, recall
from lateetl_assets.intake.values.raw import without_spelling
from lateetl_assets.model.calendar import calendar_columns
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable
from lateetl_assets.model.layout import VALUE_NAME, Columns
from lateetl_assets.model.star import Star
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.types import INTEGER, TEXT, table_columns
from lateetl_assets.schema.waiting import can_queue, waiting
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, Value, cast, select, sql, template, text, union_all

DATA_STATE = "dim_data_state"
DATA_STATE_COLUMNS = table_columns(data_state_key=INTEGER, data_state=TEXT)


def views(star: Star, opening_key: int = 0) -> dict[str, Sql]:
    """`opening_key` is the change key of an upgraded warehouse's opening balance."""
    found = {} if days_table(star) == CALENDAR else {CALENDAR: calendar_view(star)}
    found |= role_views(star)
    for table in star.tables.values():
        found[f"changes_{table.name}"] = changes_view(table, opening_key)
        found[f"rejects_{table.name}"] = rejects_of(table)
        if isinstance(table, FactTable) or table.links or table.declared.filter:
            found[f"queue_{table.name}"] = _held(table, "queued")
            found[f"discards_{table.name}"] = _discards(table)
        if isinstance(table, FactTable) or can_queue(table):
            found[f"waiting_{table.name}"] = waiting(table)
    for fact in star.facts.values():
        found[fact.table] = _active(fact)
        found[f"{fact.table}_history"] = _history(fact)
        found[f"unknowns_{fact.name}"] = _unknowns(fact)
    return found


def role_views(star: Star) -> dict[str, Sql]:
    found = {f"dim_{role}": _role(role, each.table, each.columns) for role, each in star.roles.items()}
    of_days = calendar_columns(star.model.calendar)
    return found | {f"dim_{role}": _role(role, CALENDAR, of_days) for role in sorted(star.date_roles)}


def _role(role: str, table: str, columns: Columns) -> Sql:
    """A manager's own `manager_key` is `manager_manager_key`."""
    (key, *others), role_key = columns, f"{role}_key"
    named = {f"{role}_{each.name}" if each.name == role_key else each.name: each for each in others}
    return select({role_key: key, **named}, table)


def _active(fact: FactTable) -> Sql:
    return select(public_columns(fact), where(fact.rows, "_state = 'active'"))


def _history(fact: FactTable) -> Sql:
    # A row that was superseded while it waited never got its member.
    keys = {key.name: sql("coalesce($key, -1)", key=key) for key in fact.member_keys}
    columns = public_columns(fact) | keys | {"data_state": cast("_state", TEXT)}
    return select(columns, where(fact.rows, "_state IN ('active', 'superseded')"))


def _as_given(table: StarTable) -> dict[str, Value]:
    """A row's own columns, natural keys included, under the names that users know."""
    if isinstance(table, DimensionTable):
        return {column.name: column for column in table.given if not column.name.startswith("_")}
    columns: dict[str, Value] = {
        each.name: each for each in (*table.given, *table.looked_up) if each.name[0] != "_"
    }
    columns |= {share.part.name: share.whole for share in table.shares}
    if table.values:
        columns["value_name"] = VALUE_NAME
    return columns


def _placed(columns: dict[str, Value], rows: Sql, about: dict[str, Value]) -> Sql:
    """Rows with where they came from. Where the user has a column named `line`, ours is `source_line`."""
    about = {**about, "path": "_path", "line": "_line", "datafeed_key": "datafeed_key"}
    taken = {name.lower() for name in columns}
    renamed = {f"source_{name}" if name in taken else name: value for name, value in about.items()}
    return select(columns | renamed, template("schema/with_path", rows=rows, datafeed=DATAFEED))


def discarded_by_policy(table: StarTable) -> Sql:
    rows, reason = _stored(table, "discarded")
    return select({"reason": reason, "datafeed_key": "datafeed_key"}, rows)


def _stored(table: StarTable, state: str) -> tuple[Sql, Value]:
    """The stored rows in a state, and what gives each one's reason."""
    rows = where(table.stored, "_state = $state", state=text(state))
    if isinstance(table, FactTable):
        return rows, "_reason"
    return rows, text(f"its {' or '.join(link.name for link in table.links)} is missing")


def _held(table: StarTable, state: str, **more: Value) -> Sql:
    rows, reason = _stored(table, state)
    return _placed(_as_given(table), rows, {"reason": reason, **more, "received_at": "_received_at"})


def _discards(table: StarTable) -> Sql:
    """A row that a filter left out is shown by its raw values."""
    discarded = _held(table, "discarded", raw=cast(None, TEXT))
    about: dict[str, Value] = {
        "reason": "reason",
        "raw": without_spelling("raw"),
        "received_at": "_delivered_at",
    }
    filtered = where(SET_ASIDE, "table_name = $table AND state = 'discarded'", table=text(table.name))
    return union_all([discarded, _placed(dict.fromkeys(_as_given(table)), filtered, about)])


def rejects_of(table: StarTable) -> Sql:
    set_aside = _with_circular(table) if isinstance(table, AliasTable) else SET_ASIDE
    holes: dict[str, Value] = {"set_aside": set_aside, "datafeed": DATAFEED, "absences": absences(table)}
    return template("schema/rejects", table=text(table.name), raw=without_spelling("raw"), **holes)


def _with_circular(aliases: AliasTable) -> Sql:
    """An alias that would close a circle stays a record, because it counts once the circle is broken."""
    reason = "'the alias from ''' || $key || ''' to ''' || $to || ''' would close a circle'"
    own: dict[str, Value] = {column.name: column for column in SET_ASIDE_COLUMNS}
    circular = own | {
        "table_name": text(aliases.name),
        "state": text("rejected"),
        "reason": sql(reason, key=spelled_key(aliases.key), to=spelled_key(aliases.to)),
        "raw": cast(None, TEXT),
    }
    return union_all(
        [select(own, SET_ASIDE), select(circular, where(aliases.records, "_state = 'circular'"))]
    )


def _unknowns(fact: FactTable) -> Sql:
    """One row for each -1 on an active fact."""
    rows = where(fact.rows, "_state = 'active'")

    def shown(rows: Sql, reference: str, natural_key: Sql) -> Sql:
        about: dict[str, Value] = {"reference": text(reference), "natural_key": natural_key}
        return _placed(_as_given(fact), rows, about | {"received_at": "_received_at"})

    each_link = [
        shown(
            recall(fact, where(rows, "$key = -1", key=link.surrogate_key)), link.name, spelled_key(link.key)
        )
        for link in fact.links
    ]
    return union_all(each_link or [shown(where(rows, "false"), "", text(""))])
