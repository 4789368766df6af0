from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import Standing, print_standings, say

if TYPE_CHECKING:
    from lateetl_assets.inspection.status import Status


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@model_option
def status(as_json: bool, model: Path) -> None:
    """Show where every row is, and what needs attention."""
    from lateetl_assets.inspection.status import status as status_of
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import glance_at_warehouse

    star = read_model(model)
    with glance_at_warehouse(star) as warehouse:
        found = status_of(warehouse)
    if as_json:
        click.echo(found.to_json())
        return
    print_standings(star, [Standing(name, each.condition, vars(each)) for name, each in found.tables.items()])
    if notes := list(_notes(found)):
        say()
    for note in notes:
        say(note)


def _notes(found: Status) -> Iterator[str]:
    if found.busy_with:
        yield f"The warehouse is in use by {found.busy_with}. These figures are as last committed."
    elif found.is_new:
        yield "Nothing has been loaded yet. Run `lateetl load`."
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
        if table.next_expiry:
            yield f"{name}: the next queued row runs out of max_wait at {table.next_expiry:%Y-%m-%d %H:%M:%S} UTC"
    for name, fact in found.facts.items():
        if fact.held_back:
            yield f"{name}: active facts whose correction is held back: {fact.held_back:,}"
