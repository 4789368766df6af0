"""Read-only copies of the public tables, which readers can keep open without blocking a load."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.model.publish import Destination, PublishedSchema
from lateetl_assets.publishing.files import Copy
from lateetl_assets.publishing.labels import (
    ERASURE,
    PLACES,
    Label,
    copy_of_another,
    remember_places,
    remove_label,
)
from lateetl_assets.schema.applied import applied_star
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.schema.tables import owned_names
from lateetl_assets.warehouse.opening import Warehouse

log = logging.getLogger(__name__)


class _Target(Protocol):
    """A place for a copy."""

    name: str

    @property
    def declared(self) -> Destination: ...

    def publish(self, *, only_if_stale: bool, takes_over: bool) -> bool:
        """Whether it wrote."""

    def remove_if_recalled(self) -> None: ...


def publish(
    warehouse: Warehouse,
    destinations: Iterable[Destination],
    *,
    only_if_stale: bool = False,
    takes_over: bool = False,
    on_written: Callable[[Destination], None] = lambda _: None,
) -> list[str]:
    """Write copies, and say where they are. `takes_over` replaces those of another warehouse."""

    def write(target: _Target) -> None:
        if target.publish(only_if_stale=only_if_stale, takes_over=takes_over):
            on_written(target.declared)

    targets = [_target(warehouse, each) for each in destinations]
    _each(targets, write, "the warehouse is up to date, but {} could not be published")
    return [target.name for target in targets]


def publish_earlier(warehouse: Warehouse, state: EarlierState, path: Path, *, takes_over: bool) -> list[str]:
    """It is a copy like the others, so `forget` reaches it. Close the warehouse afterwards."""
    target = _PathTarget(warehouse, path.parent.resolve() / path.name, state)
    if target.path in {each.parent.resolve() / each.name for each in _declared_paths(warehouse)}:
        raise UsageError(
            f"the model publishes to {path}, so the next load would replace it. Choose another path"
        )
    _each(
        [target],
        lambda each: each.publish(only_if_stale=False, takes_over=takes_over),
        "{} could not be written",
    )
    return [target.name]


def recall_copies(warehouse: Warehouse) -> None:
    """In a transaction: no copy made so far may stay, because it has values that are now erased."""
    warehouse.state.set(ERASURE, uuid4().hex)
    for target in _ever_published(warehouse):
        if target.is_declared:
            continue
        if target.copy.is_vacant:
            log.warning("the copy at %s has gone. If it was moved, it still has the values", target.path)
        elif not target.is_ours:
            log.warning("%s is no longer this warehouse's copy, and may still have the values", target.path)
    declared = {*map(str, _schemas(warehouse))}
    for place in warehouse.state.get(PLACES, []):
        if "://" in place and place not in declared:
            log.warning("the model no longer names %s, which may still have the values", place)


def remove_recalled_copies(warehouse: Warehouse) -> None:
    """Those that were not written again: the model no longer names them, or they are held back."""
    if warehouse.state.get(ERASURE):
        fault = "{} still has forgotten values, and could not be removed"
        targets = [*_ever_published(warehouse), *(_target(warehouse, each) for each in _schemas(warehouse))]
        _each(targets, lambda target: target.remove_if_recalled(), fault)


def _target(warehouse: Warehouse, declared: Destination) -> _Target:
    if isinstance(declared, Path):
        return _PathTarget(warehouse, declared)
    from lateetl_assets.publishing.database.target import SchemaTarget

    return SchemaTarget(warehouse, declared)


class _PathTarget:
    def __init__(self, warehouse: Warehouse, declared: Path, earlier: EarlierState | None = None) -> None:
        self._warehouse, self.declared, self._earlier = warehouse, declared, earlier
        self.path = _located(warehouse, declared)
        self.name, self.copy = str(self.path), Copy.at(self.path)
        self._due = Label.for_copy(self.path, warehouse)
        if earlier:
            self._due = replace(self._due, edition=f"as of {earlier.key}")

    @property
    def is_declared(self) -> bool:
        return self.path in _declared_paths(self._warehouse)

    @property
    def is_ours(self) -> bool:
        label = Label.beside(self.path)
        return (label.is_of(self._due) if label else self._is_known) and self._is_a_copy

    def publish(self, *, only_if_stale: bool, takes_over: bool) -> bool:
        copier, label = self._warehouse.engine.copier(), Label.beside(self.path)
        if not self.copy.is_vacant:
            self._require_replaceable(label, takes_over)
            if only_if_stale and label == self._due:
                return False
        applied = applied_star(self._warehouse)
        assert applied
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Both come first, so that even a copy whose run is killed is known to be ours.
        remember_places(self._warehouse, str(self.declared), self.name)
        replace(self._due, edition=None, erasure=label.erasure if label else None).put_beside(self.path)
        if self._earlier:
            copier.hide_behind(self._earlier.tables)
            tables = [*self._earlier.tables]
        else:
            tables = [name for name in owned_names(applied) if not name.startswith("lateetl_")]
        self.copy.write(copier, tables)
        self._due.put_beside(self.path)
        return True

    def remove_if_recalled(self) -> None:
        label = Label.beside(self.path)
        if label and label.erasure == self._due.erasure:
            return
        if self.is_ours:
            self.copy.remove()
            remove_label(self.path)
            log.warning("%s had forgotten values, and was removed", self.path)
        elif self.copy.is_vacant:
            self.copy.remove_drafts()

    @property
    def _is_known(self) -> bool:
        return self.path in _places(self._warehouse)

    @property
    def _is_a_copy(self) -> bool:
        """Where the model no longer publishes, the user may have put a file of their own since."""
        is_expected = self.is_declared and (self._is_known or Label.beside(self.path) is not None)
        is_warehouse = str(self.path.resolve()) == self._warehouse.engine.location
        return self.copy.looks_published(is_expected=is_expected) and not is_warehouse

    def _require_replaceable(self, label: Label | None, takes_over: bool) -> None:
        if not self._is_a_copy:
            raise FileExistsError(
                "something that lateetl did not publish is there. Move it, or change `publish`"
            )
        if not (takes_over or self.is_ours):
            raise FileExistsError(copy_of_another(label.warehouse if label else None))


def _each(targets: Iterable[_Target], step: Callable[[_Target], object], fault: str) -> None:
    """One that fails stops no other."""
    faults = []
    for target in targets:
        try:
            step(target)
        except (OSError, LateEtlError) as error:
            faults.append(f"{fault.format(target.name)}: {error}")
    if faults:
        raise LateEtlError("\n".join(faults))


def _ever_published(warehouse: Warehouse) -> list[_PathTarget]:
    """A backup that was put back by hand does not know of the latest places, but the model may."""
    return [_PathTarget(warehouse, path) for path in sorted(_places(warehouse) | _declared_paths(warehouse))]


def _places(warehouse: Warehouse) -> set[Path]:
    return {_located(warehouse, Path(each)) for each in warehouse.state.get(PLACES, []) if "://" not in each}


def _declared_paths(warehouse: Warehouse) -> set[Path]:
    return {_located(warehouse, each) for each in warehouse.star.model.publish if isinstance(each, Path)}


def _schemas(warehouse: Warehouse) -> list[PublishedSchema]:
    return [each for each in warehouse.star.model.publish if isinstance(each, PublishedSchema)]


def _located(warehouse: Warehouse, declared: Path) -> Path:
    return warehouse.star.folder / declared.expanduser()
