from pathlib import Path

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import say, warn

drop_option = click.option(
    "--drop",
    multiple=True,
    metavar="TABLE[.COLUMN]",
    help="Agree to lose this. A table that is still in the model is emptied and loaded again.",
)
forward_only_option = click.option(
    "--forward-only",
    is_flag=True,
    help="Leave as they are the stored rows to which a changed derive or filter cannot be applied.",
)


@click.command()
@drop_option
@forward_only_option
@model_option
def plan(drop: tuple[str, ...], forward_only: bool, model: Path) -> None:
    """Show what the changed model would do to the warehouse."""
    from lateetl_assets.evolution import plan as planning
    from lateetl_assets.model.reading import read_model

    found = planning.plan(read_model(model), drop=drop, forward_only=forward_only)
    for step in (*found.steps, *found.losses):
        say(str(step))
    for refusal in found.refusals:
        warn(f"Refused: {refusal}", "red")
    if found.refusals:
        raise SystemExit(2)
    if not found.steps:
        say("The warehouse's tables are in line with the model.")
    elif found.losses:
        say("That loses keys, so `lateetl load` refuses it. `lateetl migrate` does it.")
    elif not (drop or forward_only):
        say("The next `lateetl load` does this.")
