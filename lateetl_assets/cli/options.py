"""Options that several commands take."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from lateetl_assets.model.clock import in_utc, utc_now

Command = TypeVar("Command", bound=Callable[..., Any])


def _utc(text: str) -> datetime:
    try:
        return in_utc(datetime.fromisoformat(text))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time. Write it like 2024-03-01T18:00") from None


def time_option(name: str, purpose: str, **more: Any) -> Callable[[Command], Command]:
    explained = f"{purpose} this ISO time, in UTC unless it has an offset."
    return click.option(name, type=_utc, metavar="TIME", help=explained, **more)


model_option = click.option(
    "--model",
    type=click.Path(path_type=Path),
    default="lateetl.yaml",
    show_default=True,
    help="The model file, or its folder.",
)
now_option = time_option("--now", "Act as if it were", default=lambda: utc_now().isoformat())
tables_argument = click.argument("tables", nargs=-1, callback=lambda _, __, names: names or None)
