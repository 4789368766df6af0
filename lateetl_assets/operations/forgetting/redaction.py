"""Blanking what is already stored about forgotten members."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lateetl_assets.audit.ledger import DATAFEED, RECEIPTS, SET_ASIDE, SET_ASIDE_COLUMNS
from lateetl_assets.changes.companions import log_of
from lateetl_assets.changes.replaced import Past
from lateetl_assets.dimensions.hierarchies import bridge_columns
from lateetl_assets.dimensions.members import UNKNOWN, onward_keys
from lateetl_assets.evolution.readings import lenient
from lateetl_assets.facts.stored import recall
from lateetl_assets.intake.intake import Intake
from lateetl_assets.intake.values.raw import BLANK_RAW
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.layout import POSITION, Columns
from lateetl_assets.model.tables import FactTable, StarTable
from lateetl_assets.model.types import BOOLEAN, TableColumn
from lateetl_assets.operations.forgetting.forgotten import BLANK_REASON, with_mark
from lateetl_assets.operations.forgetting.personal_data import Location, locations, personal_columns
from lateetl_assets.operations.forgetting.subjects import Subjects, forgotten_subjects
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.engine import Engine, Row, values
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import (
    Sql,
    Value,
    cast,
    comparable,
    constant,
    select,
    sql,
    template,
    text,
    union_all,
)

# Set with a change whose former values must not linger in storage, and cleared once they are erased.
NEEDS_PURGE = "needs purge"
_NAMING = (*POSITION, TableColumn("_is_named", BOOLEAN))


class Redaction:
    def __init__(self, warehouse: Warehouse, locations: Iterable[Location]) -> None:
        """Stages raw rows, so it is made outside the transaction."""
        self._warehouse, self._engine, self._locations = warehouse, warehouse.engine, [*locations]
        self._named = [(each, names) for each in self._locations if (names := each.names(self._engine))]
        # Where the rejected and filtered rows that mention a member are, and whether its key is theirs.
        self._raw_rows: dict[StarTable, set[Row]] = {}
        for location, names in self._named:
            if found := set(self._find_raw_rows(location, names)):
                self._raw_rows.setdefault(location.table, set()).update(found)

    def tables(self) -> list[StarTable]:
        """Those that have raw rows or carried values to blank."""
        facts = self._warehouse.star.facts.values()
        carrying = (
            fact for fact in facts if any(self._engine.has_rows(rows) for _, rows in self._carried(fact))
        )
        return list(dict.fromkeys([*self._raw_rows, *carrying]))

    def blank(self, table: StarTable) -> list[Value]:
        """Gives work tables of the facts that it changed."""
        if positions := sorted(self._raw_rows.get(table, ())):
            self._blank_raw_rows(table, positions)
        if isinstance(table, DimensionTable):
            return []
        return [self._blank_facts(table, *each) for each in self._carried(table)]

    def blank_pasts(self) -> None:
        """Call it last, because blanking a row replaces it. A former profile tells as much as its values."""
        for location in self._locations:
            if not isinstance(fact := location.table, FactTable):
                continue
            own = (each for each in fact.profiled if each.target is location.subjects.dimension)
            blanks: dict[str, Value] = dict.fromkeys(location.personal)
            blanks |= {
                each.profile_key: UNKNOWN for each in own if location.key and {*location.key} <= {*each.named}
            }
            if blanks:
                names = location.names(self._engine, ever=True)
                _blank_past(fact, blanks, location.key, names, self._warehouse)

    def _find_raw_rows(self, location: Location, names: Sequence[Row]) -> Iterator[Row]:
        """Raw values are typed as a load would type them, so that 007 is the member 7."""
        intake, local = Intake(self._engine, self._warehouse.star.landing), DuckDBEngine(self._engine.local)
        unblanked = where(SET_ASIDE, "raw <> $blank", blank=text(BLANK_RAW))
        for usual in location.table.feeds:
            # A staged row keeps its raw text only if it is set aside, and these may all fit the model by now.
            feed = replace(lenient(usual), filter="false", deleted=None)
            holes = {"set_aside": unblanked, "table": text(feed.table), "source": text(feed.source_name)}
            query = template("operations/raw_rows", datafeed=DATAFEED, receipts=RECEIPTS, **holes)
            if rows := self._engine.rows(query):
                with intake.restage(feed, rows) as staged:
                    assert staged.rows is not None
                    marked = where(with_mark(staged.rows, feed, location, names), "_is_forgotten")
                    yield from local.rows(select({each.name: each for each in _NAMING}, marked))

    def _carried(self, fact: FactTable) -> Iterator[tuple[Sequence[str], Sql]]:
        """Personal columns, and the members' rows that have a value in one of them."""
        for location, names in self._named:
            if location.table is fact and location.personal:
                filled = where(recall(fact, fact.rows), "any_of($name IS NOT NULL)", name=location.personal)
                yield location.personal, among(filled, location.key, values(location.key, names))

    def _blank_raw_rows(self, table: StarTable, positions: Sequence[Row]) -> None:
        own = where(SET_ASIDE, "table_name = $name", name=text(table.name))
        columns: dict[str, Value] = {column.name: column for column in SET_ASIDE_COLUMNS}
        columns |= {"raw": text(BLANK_RAW), "reason": text(BLANK_REASON)}
        theirs = among(own, POSITION, listed := self._engine.listed(_NAMING, positions))
        # The place of a reject that only mentions the member may have its values in any column.
        mentioning = not_among(where(listed, "NOT _is_named"), POSITION, where(listed, "_is_named"))
        places = among(where(table.stored, "_state = 'rejected'"), POSITION, mentioning)
        if found := self._engine.work_table("places", places):
            self._engine.delete(table.stored, POSITION, found.name)
        blanked = self._engine.work_table("raw", select(columns, theirs)).name
        self._engine.replace(SET_ASIDE, SET_ASIDE_COLUMNS, ["table_name", *POSITION], blanked)

    def _blank_facts(self, fact: FactTable, personal: Sequence[str], rows: Sql) -> str:
        columns = {
            each.name: cast(None, each.type) if each.name in personal else each for each in fact.columns
        }
        blanked = self._engine.work_table("blanked", select(columns, rows)).name
        self._engine.replace(fact.rows, fact.columns, fact.identity, blanked)
        return blanked


def blank_new_aliases(warehouse: Warehouse) -> None:
    """That a new code or header stands for a forgotten member shows only once its rows are looked up."""
    for subjects in forgotten_subjects(warehouse.star, warehouse.state):
        stand_ins = (each for each in locations(warehouse.star, subjects) if each.stand_in)
        redaction = Redaction(warehouse, stand_ins)
        if tables := redaction.tables():
            with warehouse.transaction():
                for table in tables:
                    redaction.blank(table)
                blank_unrecorded_versions(subjects, warehouse)
                redaction.blank_pasts()
                warehouse.state.set(NEEDS_PURGE, True)


def blank_records(subjects: Subjects, warehouse: Warehouse) -> str:
    """Gives a work table of the members' keys."""
    dimension, engine = subjects.dimension, warehouse.engine
    is_theirs = _is_one_of(subjects.key, subjects.members)
    theirs = where(dimension.records, "$theirs", theirs=is_theirs)
    members = engine.work_table("members", select({part.name: part for part in dimension.key}, theirs)).name
    _set(dimension.records, dict.fromkeys(personal_columns(dimension)), is_theirs, warehouse)
    return members


def blank_unrecorded_versions(subjects: Subjects, warehouse: Warehouse) -> None:
    """No record decides the values of an inferred, a retired or a replaced version."""
    dimension = subjects.dimension
    personal = {name + end for name in personal_columns(dimension) for end in ("", "_current", "_previous")}
    shown = [column.name for column in dimension.attributes if column.name in personal]
    is_theirs = _is_one_of(subjects.key, subjects.members)
    condition = sql("(is_inferred OR valid_from = valid_to) AND $is_theirs", is_theirs=is_theirs)
    # What a version refers to tells as much as its values.
    blanks: dict[str, Value] = dict.fromkeys(shown)
    blanks |= dict.fromkeys(onward_keys(dimension), UNKNOWN)
    _set(dimension.table, blanks, condition, warehouse)
    _blank_past(dimension, blanks, subjects.key, subjects.members, warehouse)


def blank_companions(subjects: Subjects, warehouse: Warehouse) -> None:
    """Nothing says whose the former profiles were, so all of them are blanked."""
    dimension = subjects.dimension
    blanks = dict.fromkeys(each.name for each in dimension.of_type(4, 5))
    _set(log_of(dimension.profiles), blanks, sql("true"), warehouse)
    for bridge in dimension.hierarchies:
        _cut_former_paths(bridge, subjects, warehouse.engine)


def _cut_former_paths(bridge: str, subjects: Subjects, engine: Engine) -> None:
    """Whoever was above the member was also above those under it."""
    dimension, log = subjects.dimension, log_of(bridge)
    key, columns = dimension.surrogate_key, bridge_columns(dimension)
    theirs = union_all(
        select({"ancestor_key": key}, where(rows, "$it", it=_is_one_of(subjects.key, subjects.members)))
        for rows in (dimension.table, Past.of(dimension).replaced)
    )
    ever = union_all(select({each.name: each for each in columns}, paths) for paths in (bridge, log))
    beyond = where(
        not_among(log, columns, bridge),
        "EXISTS (SELECT 1 FROM $paths AS path WHERE path.$key = found.$key AND path.depth < found.depth)",
        paths=among(ever, columns[1:2], theirs),
        key=key,
    )
    engine.delete(log, columns, engine.work_table("paths", beyond).name)


def _blank_past(
    table: StarTable, blanks: Mapping[str, Value], key: Columns, names: Sequence[Row], warehouse: Warehouse
) -> None:
    """A row from before the table started afresh may lack the key, and could then be anyone's."""
    past = Past.of(table)
    condition = "$is_named OR (any_of($part IS NULL) AND $identity > 0)"
    theirs = sql(condition, is_named=_is_one_of(key, names), part=key, identity=past.identity[0])
    _set(past.replaced, blanks, theirs, warehouse)


def _is_one_of(key: Columns, members: Sequence[Row]) -> Sql:
    def is_member(member: Row) -> Sql:
        wanted = [
            sql("lower($part)", part=constant(part)) if column.ignore_case else constant(part)
            for column, part in zip(key, member, strict=True)
        ]
        return sql("all_of($key = $wanted)", key=comparable(key), wanted=wanted)

    return sql("any_of($is_member)", is_member=[*map(is_member, members)])


def _set(table: str, blanks: Mapping[str, Value], condition: Sql, warehouse: Warehouse) -> None:
    if blanks:
        blanking = "UPDATE $table SET $column = $blank WHERE $condition"
        warehouse.engine.run(
            sql(blanking, table=table, column=[*blanks], blank=[*blanks.values()], condition=condition)
        )
