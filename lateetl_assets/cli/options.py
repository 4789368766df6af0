"""Options that several commands take."""

from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.model.clock import in_utc, utc_now


def _utc(text: str) -> datetime:
    try:
        return in_utc(datetime.fromisoformat(text))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time. Write it like 2024-03-01T18:00") from None


model_option = click.option(
    "--model",
    type=click.Path(path_type=Path),
    default="lateetl.yaml",
    show_default=True,
    help="The model file, or its folder.",
)
now_option = click.option(
    "--now",
    type=_utc,
    default=lambda: utc_now().isoformat(),
    metavar="TIME",
    help="Act as if it were this ISO time, in UTC unless it has an offset.",
)
tables_argument = click.argument("tables", nargs=-1, callback=lambda _, __, names: names or None)
