from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option, tables_argument
from lateetl_assets.cli.output import print_result, progress, say


@click.command()
@tables_argument
@click.option("--discarded", is_flag=True, help="Replay only the discarded rows.")
@click.option("--rejected", is_flag=True, help="Replay only the rejected rows.")
@model_option
@now_option
def replay(
    tables: tuple[str, ...] | None, discarded: bool, rejected: bool, model: Path, now: datetime
) -> None:
    """Put discarded and rejected rows through the model again.

    TABLES are names from the model. With none, every table's rows are replayed.
    """
    from lateetl_assets.audit.execution import Run
    from lateetl_assets.inspection.checks.gate import gated
    from lateetl_assets.loading.replaying import STATES
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.operations import replay as replaying
    from lateetl_assets.words import counted

    star = read_model(model)
    chosen = [state for state, is_chosen in (("discarded", discarded), ("rejected", rejected)) if is_chosen]
    states = chosen or STATES
    with progress("Replaying"):
        result = replaying.replay(star, tables=tables, states=states, run=gated(Run("replay", now=now)))
    if replayed := sum(table.counts.get("rows_replayed", 0) for table in result.tables.values()):
        say(f"Replayed {counted(replayed)}.")
    elif result.ok:
        say(f"There are no {' or '.join(states)} rows to replay.")
    print_result(star, result)
