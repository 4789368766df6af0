from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import Standing, print_standings, print_table, say, say_wrapped

if TYPE_CHECKING:
    from lateetl_assets.inspection.status import Status, TableStatus
    from lateetl_assets.warehouse.opening import Warehouse

_KEYS_SHOWN = 3
_OVERDUE = {
    "freshness": "{name} has been stale since {since}: nothing was delivered within its freshness.",
    "queue": "{name} has been overdue since {since}: a queued row has waited for longer than max_age.",
    "overdue_members": "{name} has been overdue since {since}: a member is inferred for longer than max_age.",
}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@model_option
@now_option
def status(as_json: bool, model: Path, now: datetime) -> None:
    """Show where every row is, and what needs attention."""
    from lateetl_assets.inspection.status import status as status_of
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import glance_at_warehouse

    star = read_model(model)
    with glance_at_warehouse(star) as warehouse:
        found = status_of(warehouse, now)
        is_readable = not (as_json or found.busy_with or found.model_changed)
        queues, cuts = _queues(warehouse) if is_readable else ([], [])
    if as_json:
        click.echo(found.to_json())
        return
    print_standings(star, [Standing(name, _state(each), vars(each)) for name, each in found.tables.items()])
    if queues:
        say()
        print_table(["Queue", "Waits for", "Key", "Rows", "Since (UTC)", "Ask"], queues)
    if notes := [*cuts, *_notes(found)]:
        say()
    for note in notes:
        say_wrapped(note)


def _state(table: TableStatus) -> str:
    if table.overdue and table.condition == "up to date":
        return "stale" if "freshness" in table.overdue else "overdue"
    return table.condition


def _queues(warehouse: Warehouse) -> tuple[list[list[object]], list[str]]:
    """The foremost keys of each queue, and a note on each queue that has more."""
    from lateetl_assets.inspection.missing import MissingKeys

    lines, cuts = [], []
    for name, table in warehouse.star.tables.items():
        if warehouse.state.of(name).counts.get("queued"):
            keys = MissingKeys.of_queue(warehouse, table)
            for key in (shown := keys.foremost(_KEYS_SHOWN)):
                since = f"{key['waiting_since']:%Y-%m-%d %H:%M}"
                lines.append(
                    [name, key["waits_for"], key["missing_key"], key["queued_rows"], since, key["due_from"]]
                )
            if len(shown) == _KEYS_SHOWN < keys.count:
                cuts.append(f"{name} waits for {keys.count:,} keys in all. `lateetl queue` lists them.")
    return lines, cuts


def _notes(found: Status) -> Iterator[str]:
    if found.busy_with:
        yield f"The warehouse is in use by {found.busy_with}. These figures are as last committed."
    elif found.is_new:
        yield "Nothing has been loaded yet. Run `lateetl load`."
    if found.stopped_run_at:
        started = f"{found.stopped_run_at:%Y-%m-%d %H:%M} UTC"
        yield f"The run of {started} was stopped before it finished. The next load does what it left."
    if found.model_changed:
        yield "The model has changed since the last load. `lateetl plan` shows what the next one will do."
    for name, table in found.tables.items():
        if table.failure:
            yield f"{name} failed: {table.failure}"
        for path, reason in table.refused.items():
            yield f"{name}: {path} was refused: {reason}"
        if table.waiting:
            yield f"{name} waits, because {table.waiting}"
        elif table.behind:
            yield f"{name} is behind {', '.join(table.behind)}. Its next load catches up."
        for check, since in table.overdue.items():
            yield _OVERDUE[check].format(name=name, since=f"{since:%Y-%m-%d %H:%M} UTC")
        if table.next_expiry:
            yield f"{name}: the next wait runs out on {table.next_expiry:%Y-%m-%d %H:%M} UTC."
    for name, dimension in found.dimensions.items():
        if dimension.in_circles:
            yield f"{name}: members in a circle: {dimension.in_circles:,}. `lateetl check` names them."
    for name, fact in found.facts.items():
        if fact.held_back:
            yield f"{name}: active facts whose correction is held back: {fact.held_back:,}"
