"""What it takes to bring the warehouse into line with the model. Nothing here writes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from lateetl_assets.errors import UsageError
from lateetl_assets.evolution.breaking_changes import breaking_changes
from lateetl_assets.evolution.descriptions import consequences, differences
from lateetl_assets.evolution.diff import TableChange
from lateetl_assets.evolution.dimensions import DimensionChange
from lateetl_assets.evolution.facts import FactChange
from lateetl_assets.evolution.losses import beyond_files, lost_values, lost_with, out_of_reach
from lateetl_assets.evolution.removed_codes import removed_codes
from lateetl_assets.model.base import choices
from lateetl_assets.model.star import Star
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.tables import owned_names, table_definitions
from lateetl_assets.warehouse.opening import Warehouse, open_warehouse
from lateetl_assets.words import counted

_TO_REACH = "Put their files back, or run `lateetl migrate --forward-only` to leave them as they are"
_TO_LEAVE = "Run `lateetl migrate --forward-only` to leave them as they are, or `--drop` the table"


@dataclass(frozen=True)
class Step:
    table: str
    text: str

    def __str__(self) -> str:
        return f"{self.table}: {self.text}"


@dataclass(frozen=True)
class Consent:
    """What `migrate` may do, and a load may not."""

    # The tables and `table.column`s that may be lost.
    drop: Collection[str] = ()
    # Stored rows may stay as they are where a formula, a `from` or a filter cannot reach them.
    forward_only: bool = False


@dataclass
class Plan:
    applied: Star | None
    # Of the applied tables: those that are kept, and those that go or start empty.
    changes: dict[str, TableChange] = field(default_factory=dict)
    dropped: frozenset[str] = frozenset()
    steps: list[Step] = field(default_factory=list)
    # The steps that lose keys. A load does not take them.
    losses: list[Step] = field(default_factory=list)
    # With any of these, nothing is changed or loaded.
    refusals: list[Step] = field(default_factory=list)


def plan(star: Star, *, drop: Collection[str] = (), forward_only: bool = False) -> Plan:
    """What the next load would change. `drop` has the tables and `table.column`s that may be lost."""
    with open_warehouse(star, read_only=True) as warehouse:
        return make_plan(warehouse, Consent(drop, forward_only))


def make_plan(warehouse: Warehouse, consent: Consent) -> Plan:
    star, applied, drop = warehouse.star, applied_star(warehouse), consent.drop
    old = applied.tables if applied else {}
    found = Plan(applied, dropped=frozenset(name for name in old if name in drop))
    for name in (name for name in old if name not in star.tables):
        _plan_removal(found, name, warehouse)
    for name in star.tables:
        if name in old and name not in found.dropped:
            _plan_change(found, name, warehouse, consent)
        else:
            found.steps.append(Step(name, "empty it, and load it again" if name in old else "create it"))
    if applied and applied.model.calendar != star.model.calendar:
        found.steps.append(Step("date", "give every day the columns that `calendar` now has"))
    _check_drops(found, drop)
    for name in (name for name in old if name in drop):
        found.steps += [Step(name, text) for text in lost_with(old[name], star.tables.get(name), warehouse)]
    found.refusals += _taken_names(warehouse, applied)
    return found


def _plan_removal(found: Plan, name: str, warehouse: Warehouse) -> None:
    assert found.applied
    # A codeset that is written out in the model holds nothing that the model's history lacks.
    is_delivered = any(feed.inline is None for feed in found.applied.tables[name].feeds)
    if name in found.dropped or not (is_delivered and warehouse.state.of(name).received):
        found.dropped |= {name}
        found.steps.append(Step(name, "drop it"))
    else:
        way = f"To lose them, run `lateetl migrate --drop {name}`"
        lost = counted(warehouse.state.of(name).received)
        found.refusals.append(Step(name, f"it has gone from the model, and its {lost} would be lost. {way}"))


def _plan_change(found: Plan, name: str, warehouse: Warehouse, consent: Consent) -> None:
    assert found.applied
    state = warehouse.state.of(name)
    if change := _change_of(name, found.applied, warehouse, found.dropped):
        refusals = list(breaking_changes(change, consent.drop, warehouse.engine))
    else:
        refusals = [f"it would be another kind of table. Rename it, or run `lateetl migrate --drop {name}`"]
    if refusals and not state.received:
        found.dropped |= {name}
        found.steps.append(Step(name, "create it afresh, as it has received nothing yet"))
    elif refusals:
        found.refusals += [Step(name, refusal) for refusal in refusals]
    elif change:
        found.changes[name] = change
        withdrawals = (f"withdraw {entry}" for entry in removed_codes(change, warehouse.star))
        steps = (*differences(change), *withdrawals, *consequences(change), *lost_values(change, warehouse))
        found.steps += [Step(name, text) for text in steps]
        found.losses += [Step(name, text) for text in change.lost_keys(warehouse.engine)]
        lacks = dict.fromkeys(out_of_reach(change, warehouse), _TO_REACH)
        for lack, way in (lacks | dict.fromkeys(beyond_files(change, warehouse), _TO_LEAVE)).items():
            if consent.forward_only:
                found.steps.append(Step(name, f"{lack}, so they stay as they are"))
            else:
                found.refusals.append(Step(name, f"{lack}. {way}"))


def _change_of(name: str, applied: Star, warehouse: Warehouse, dropped: frozenset[str]) -> TableChange | None:
    star, state = warehouse.star, warehouse.state.of(name)
    if name in applied.facts and name in star.facts:
        return FactChange(applied.facts[name], star.facts[name], state, dropped)
    if name in applied.dimensions and name in star.dimensions:
        return DimensionChange(applied.dimensions[name], star.dimensions[name], state, dropped)
    return None


def _check_drops(found: Plan, drop: Collection[str]) -> None:
    tables = found.applied.tables if found.applied else {}
    columns = {f"{name}.{column.declared_name}" for name, table in tables.items() for column in table.given}
    still_read = {
        f"{name}.{origin.declared_name}"
        for name, change in found.changes.items()
        for origin in change.origins.values()
    }
    for name in drop:
        if name in still_read:
            raise UsageError(f"{name} is still in the model. Remove it there first")
        if name not in tables and name not in columns:
            raise UsageError(f"the warehouse has no {name!r}. {choices(name, [*tables, *sorted(columns)])}")


def _taken_names(warehouse: Warehouse, applied: Star | None) -> Iterator[Step]:
    ours = [table.name for table in table_definitions(applied)] if applied else []
    ours += warehouse.state.get("views", [])
    foreign = {name.lower() for name in warehouse.engine.columns()} - {name.lower() for name in ours}
    for name in owned_names(warehouse.star) if foreign else ():
        if name.lower() in foreign:
            yield Step(
                name, "the database has a table or view of this name that lateetl did not make. Rename it"
            )
