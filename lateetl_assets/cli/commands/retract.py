from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import print_result, progress, say


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--delivery", type=int, metavar="KEY", help="The datafeed key of one of the path's deliveries.")
@click.option("--all", "every", is_flag=True, help="Take back every delivery from the path.")
@model_option
@now_option
def retract(paths: tuple[str, ...], delivery: int | None, every: bool, model: Path, now: datetime) -> None:
    """Take back a delivery, as if it had never come.

    PATH is the file's, or relative to the landing folder. The file need not be there any more.
    The parts of a snapshot go together.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import retract as retracting

    star, run = read_model(model), gated(Run("retract", now=now))
    with progress("Retracting"):
        result = retracting.retract(star, *paths, delivery=delivery, every=every, run=run)
    say(f"Retracted {', '.join(paths)}. The file is not loaded again unless it changes.")
    print_result(star, result)
