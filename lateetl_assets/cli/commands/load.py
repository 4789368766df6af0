from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option


@click.command()
@model_option
@now_option
def load(model: Path, now: datetime | None) -> None:
    """Load what is new: dimensions, then facts."""
    from lateetl_assets.audit.execution import Run, utc_now
    from lateetl_assets.loading import loader
    from lateetl_assets.model.reading import read_model

    result = loader.load(read_model(model), run=Run(now=now or utc_now()))
    for table in result.tables.values():
        for line in filter(None, (table.cause, *table.refusals, *table.warnings)):
            click.echo(f"{table.name}: {line}", err=True)
    if not result.ok:
        raise SystemExit(1)
