"""A table's change in words, as `plan` lists it."""

from collections.abc import Iterator

from lateetl_assets.evolution.diff import TableChange, meaning_of, policy_of
from lateetl_assets.model.tables import FactTable


def differences(change: TableChange) -> Iterator[str]:
    yield from _of_columns(change)
    yield from _of_lookups(change)
    old, new = change.meanings
    for key in (key for key in new if key in old and key[0] != "_" and old[key] != new[key]):
        yield f"change {key} from {_shown(old[key])} to {_shown(new[key])}"
    yield from (f"know the source {old} as {new}" for old, new in change.renamed_sources.items())
    stored = (each for each in change.backfilled if each in change.origins)
    if names := [each.declared_name for each in stored if each.is_declared]:
        yield f"read {', '.join(names)} differently, in stored rows too"
    if any(each.old.filter != each.new.filter for each in change.readings):
        yield "change the filter, for stored rows too"
    if change.old.feeds[0].inline != change.new.feeds[0].inline:
        yield "load the entries that the model now lists"
    yield from _of_shown_columns(change)


def consequences(change: TableChange) -> Iterator[str]:
    if not change.state.received:
        return
    if names := ", ".join(each.declared_name for each in change.backfilled if each.is_declared):
        yield f"fill {names} from the delivered files that are still there"
    if change.needs_rebuild and isinstance(change.new, FactTable):
        yield "work out the state and keys of every row again"
    elif change.needs_rebuild:
        yield "work out every version again from the kept records, and re-key the facts that this moves"


def _of_columns(change: TableChange) -> Iterator[str]:
    yield from (f"add the column {column.declared_name}" for column in change.added if column.is_declared)
    yield from (f"drop the column {column.declared_name}" for column in change.removed)
    for column, origin in change.origins.items():
        if column.is_declared and column.declared_name != origin.declared_name:
            yield f"rename {origin.declared_name} to {column.declared_name}"
        if column.type != origin.type:
            yield f"change {column.declared_name} from {origin.type} to {column.type}"


def _of_shown_columns(change: TableChange) -> Iterator[str]:
    """A fact keeps a reference's key columns whether or not it declares them."""
    old, new = change.old, change.new
    if isinstance(old, FactTable) and isinstance(new, FactTable):
        for name in (column.name for column, origin in change.origins.items() if column.name == origin.name):
            if (name in new.shown) != (name in old.shown):
                yield f"{'show' if name in new.shown else 'hide'} the column {name}"


def _of_lookups(change: TableChange) -> Iterator[str]:
    names = {lookup.name for lookup in change.new.lookups}
    yield from (f"stop looking up {each.name}" for each in change.old.lookups if each.name not in names)
    for new in change.new.lookups:
        if (old := change.old_lookup(new)) is None:
            yield f"look up {new.name} in {new.target.name}"
        elif (was := old.policy.when_missing) != (now := new.policy.when_missing):
            yield f"change when_missing of {new.name} from {was} to {now}"
        elif (policy_of(old), meaning_of(old)) != (policy_of(new), meaning_of(new)):
            yield f"change how {new.name} is looked up"


def _shown(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return ", ".join(f"{k}: {value[k]}" if isinstance(value, dict) else k for k in value) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else str(value)
