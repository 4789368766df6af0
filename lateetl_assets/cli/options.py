"""Options that several commands take."""

from datetime import UTC, datetime
from pathlib import Path

import click


def _utc(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


model_option = click.option(
    "--model",
    type=click.Path(path_type=Path),
    default="lateetl.yaml",
    show_default=True,
    help="The model file.",
)
now_option = click.option(
    "--now",
    type=_utc,
    metavar="TIME",
    help="Act as if it were this ISO time, in UTC unless it has an offset.",
)
