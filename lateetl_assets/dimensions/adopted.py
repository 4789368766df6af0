"""From the versions of another tool's SCD2 table to records, and from their keys to ours."""

from dataclasses import replace

from lateetl_assets.audit.execution import Execution
from lateetl_assets.audit.indicators import Indicator, flags_of
from lateetl_assets.audit.ledger import DATAFEED, adopted_path
from lateetl_assets.dimensions.hierarchies import update_bridges
from lateetl_assets.dimensions.members import spelled_key
from lateetl_assets.dimensions.records import first_state, record_columns
from lateetl_assets.dimensions.time import BEGINNING, within_history
from lateetl_assets.errors import LateEtlError
from lateetl_assets.model.dimension_plan import SNAPSHOT_AT
from lateetl_assets.model.dimension_table import DimensionTable
from lateetl_assets.model.feed import FeedField
from lateetl_assets.model.types import BOOLEAN, DATE, TEXT, TIMESTAMP, TableColumn
from lateetl_assets.warehouse.sql import Sql, Value, cast, comparable, numbered, sql, template, text

_WOULD_MERGE = (
    "of its versions would be merged into a neighbour, which starts at the same time or has the same type 2 "
    "values. Give `scd: 2` to the columns that tell them apart, or allow it with --merge"
)


def is_adopted(dimension: DimensionTable) -> Sql:
    """Whether a record was adopted. Its time is then the old version's start, whatever its columns say."""
    condition = "datafeed_key IN (SELECT feed.datafeed_key FROM $datafeed AS feed WHERE feed.path = $path)"
    return sql(condition, datafeed=DATAFEED, path=text(adopted_path(dimension.name)))


def adoption_fields(
    dimension: DimensionTable,
    key: str | None,
    valid_from: str | None,
    valid_to: str | None,
    deleted: str | None,
) -> tuple[FeedField, ...]:
    """The old table may have the model's names for the columns, or the source's."""
    own = [
        replace(
            field,
            header=field.name,
            fallback_header=field.header if field.header != field.name else None,
            derive=None,
            optional=field.optional or field.name in (dimension.declared.deleted, dimension.declared.ends_at),
            # The old table's Unknown row has no natural key, and is no fault.
            when_empty=None,
        )
        if field.name in dimension.declared.columns
        # An old version is whole, so it lacks nothing.
        else FeedField(field.name, field.type, header=None)
        for field in (replace(each, may_lack=False) for each in dimension.feeds[0].fields)
        if field.name not in (dimension.declared.effective_at, SNAPSHOT_AT.name)
    ]

    def named(field: FeedField, header: str | None) -> FeedField:
        return replace(field, header=header, fallback_header=None, optional=False) if header else field

    return (
        *own,
        named(FeedField("_old_key", TEXT, dimension.surrogate_key, optional=True), key),
        named(FeedField("_old_from", TIMESTAMP, "valid_from", fallback_header="dbt_valid_from"), valid_from),
        named(FeedField("_old_to", TIMESTAMP, "valid_to", fallback_header="dbt_valid_to"), valid_to),
        named(
            FeedField("_old_deleted", BOOLEAN, "is_deleted", optional=True, fallback_header="dbt_is_deleted"),
            deleted,
        ),
    )


class OldVersions:
    def __init__(self, dimension: DimensionTable, staged: Sql, timezone: str, execution: Execution) -> None:
        self._dimension, self._execution, self._engine = dimension, execution, execution.engine
        dated = (dimension.declared.effective_at, SNAPSHOT_AT.name)
        self._values = {
            each.name: _start_as(each, dimension.timezone) if each.name in dated else each
            for each in dimension.given
        }
        versions = template(
            "dimensions/old_versions",
            staged=staged,
            column=[each for each in dimension.given if each.name not in dated],
            key=comparable(dimension.key),
            deleted=dimension.declared.deleted,
            # Intake flags a value that it found under its second name, but here that is no adjustment.
            flags=flags_of("_flags", ~Indicator.is_adjusted),
            local_end=sql("to_local(_old_to, $zone)", zone=text(timezone)),
            start=within_history(sql("coalesce(_old_from, $beginning)", beginning=BEGINNING)),
        )
        table = self._engine.work_table("old_versions", versions)
        self._table = table.name
        self.placeholders = self._engine.count(staged) - table.rows
        self._check()

    def store_as_records(self) -> int:
        dimension = self._dimension
        key = [each.name for each in dimension.key]
        values: dict[str, Value] = {name: value for name, value in self._values.items() if name not in key}
        records = template(
            "dimensions/old_records",
            versions=self._table,
            key=key,
            value=[*values.values()],
            name=[*values],
            state=first_state(dimension),
            now=self._execution.run.now,
            audit_key=self._execution.key,
        )
        return self._engine.insert(dimension.records, record_columns(dimension), records)

    def hand_over_keys(self, *, may_merge: bool) -> tuple[int, int]:
        """Give each new version the key of the old one that starts with it. Counts those kept, and merged."""
        if any(self._execution.table_state.counts.get(each) for each in ("queued", "discarded")):
            needed = ", ".join(each.name for each in self._dimension.links)
            raise LateEtlError(f"Nothing was adopted, because rows lack their {needed}. Load that first")
        pairs = self._pairs()
        [(kept, merged, highest)] = self._engine.rows(template("dimensions/count_old_keys", pairs=pairs))
        if not may_merge:
            self._refuse(pairs, "_new_key IS NULL", f"{merged:,} {_WOULD_MERGE}")
        if kept:
            self._rekey(pairs, kept, highest)
        return kept, merged

    def _pairs(self) -> str:
        dimension = self._dimension
        pairs = template(
            "dimensions/old_keys",
            versions=self._table,
            dimension=dimension.table,
            surrogate_key=dimension.surrogate_key,
            key=comparable(dimension.key),
            own_key=dimension.key,
            beginning=BEGINNING,
        )
        return self._engine.work_table("old_keys", pairs).name

    def _rekey(self, pairs: str, kept: int, highest: int) -> None:
        table, columns, state = self._dimension.table, self._dimension.columns, self._execution.state
        holes = {"dimension": table, "surrogate_key": self._dimension.surrogate_key}
        query = template("dimensions/keep_keys", pairs=pairs, column=columns[1:], highest=highest, **holes)
        rekeyed = self._engine.work_table("rekeyed", query)
        self._engine.run(sql("DELETE FROM $dimension WHERE $surrogate_key > 0", **holes))
        self._engine.insert(table, columns, self._with_new_parents(rekeyed.name))
        for bridge in self._dimension.hierarchies:
            self._engine.run(sql("DELETE FROM $bridge WHERE ancestor_key > 0", bridge=bridge))
        update_bridges(self._dimension, self._engine)
        state.issue_keys(table, highest + rekeyed.rows - kept - state.highest_key(table))

    def _with_new_parents(self, rekeyed: str) -> Sql:
        """References to the dimension itself take the old keys too."""
        dimension = self._dimension
        link_keys = [link.surrogate_key for link in dimension.hierarchies.values()]
        query = """
            SELECT version.$kept, coalesce($parent.$key, version.$link_key) AS $link_key
            FROM $rekeyed AS version
            LEFT JOIN $rekeyed AS $parent ON $parent._former_key = version.$link_key
        """
        return sql(
            query,
            rekeyed=rekeyed,
            kept=[each for each in dimension.columns if each.name not in link_keys],
            key=dimension.surrogate_key,
            link_key=link_keys,
            parent=numbered("parent", link_keys),
        )

    def _check(self) -> None:
        self._refuse(self._table, "any_of($key IS NULL)", "a version has no natural key")
        self._refuse(self._table, "_old_to < _old_from", "a version ends before it starts")
        self._refuse(
            self._table, "_is_key_shared", "two versions have one key. Name the versions' own key with --key"
        )

    def _refuse(self, table: str, condition: str, reason: str) -> None:
        """Give up if any row meets the condition."""
        key = self._dimension.key
        first = "SELECT _line, $member FROM $table WHERE $condition ORDER BY _line LIMIT 1"
        query = sql(first, table=table, member=spelled_key(key), condition=sql(condition, key=key))
        for line, member in self._engine.rows(query):
            raise LateEtlError(
                f"Nothing was adopted, because {reason}. See line {line}" + f" ({member})" * bool(member)
            )


def _start_as(column: TableColumn, timezone: str) -> Value:
    local = sql("to_local(_at, $zone)", zone=text(timezone))
    return cast(local, DATE) if column.type == DATE else "_at"
