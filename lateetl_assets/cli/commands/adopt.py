from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import say


@click.command()
@click.argument("dimension")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--table", metavar="NAME", help="A table in FILE, if that is a DuckDB file, or else in the warehouse."
)
@click.option(
    "--key", metavar="COLUMN", help="The versions' keys. Default: <dimension>_key, if there is one."
)
@click.option("--valid-from", metavar="COLUMN", help="Default: valid_from or dbt_valid_from.")
@click.option("--valid-to", metavar="COLUMN", help="Default: valid_to or dbt_valid_to.")
@click.option("--deleted", metavar="COLUMN", help="Default: is_deleted or dbt_is_deleted, if there is one.")
@click.option("--timezone", metavar="ZONE", help="Of its times. Default: that of the dimension's source.")
@click.option("--merge", is_flag=True, help="Allow versions that the model cannot tell apart to become one.")
@model_option
@now_option
def adopt(
    dimension: str, file: Path | None, merge: bool, model: Path, now: datetime, **names: str | None
) -> None:
    """Take over an SCD2 table or a dbt snapshot, with its keys.

    Do it before DIMENSION's first load. FILE is in any format that a delivery can have.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import adopt as adopting

    history, run = adopting.History(file, **names), gated(Run("adopt", now=now))
    done = adopting.adopt(read_model(model), dimension, history, merge=merge, run=run)
    say(f"Adopted into dim_{dimension}. Members: {done.members:,}. Versions: {done.versions:,}.")
    say(f"Keys kept: {done.keys_kept:,}. New keys: {done.versions - done.keys_kept:,}.")
    if done.merged:
        say(f"Versions merged into a neighbour, whose keys are gone: {done.merged:,}.")
    if done.placeholders:
        say(f"Rows left out because -1 and -2 take their place: {done.placeholders:,}.")
