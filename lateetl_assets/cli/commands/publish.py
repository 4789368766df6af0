from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, time_option
from lateetl_assets.cli.output import progress, say


@click.command()
@click.option("--replace", is_flag=True, help="Take over a copy that another warehouse published.")
@time_option("--as-of", "With --to, write the star as it stood at")
@click.option("--to", type=click.Path(path_type=Path), help="A .duckdb file, or a folder for Parquet files.")
@model_option
def publish(replace: bool, as_of: datetime | None, to: Path | None, model: Path) -> None:
    """Write the read-only copies that the model's `publish` names.

    Each load that changes something does this too.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import publish as publishing

    star, run = read_model(model), gated(Run("publish"))
    with progress("Publishing"):
        targets = publishing.publish(star, run, as_of=as_of, to=to, takes_over=replace)
    for target in targets:
        say(f"Published {target}")
