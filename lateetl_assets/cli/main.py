"""The command group. Each command is the function of its own name in the module of that name.

A command imports the loader inside its body, so that `--help` need not wait for DuckDB.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from lateetl_assets import __version__
from lateetl_assets.cli import commands
from lateetl_assets.errors import LateEtlError, UsageError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LateEtlError as error:
            failure = click.ClickException(str(error))
            failure.exit_code = 2 if isinstance(error, UsageError) else 1
            raise failure from error


@click.group(cls=_Commands)
@click.version_option(__version__)
def main() -> None:
    """Load a star schema from data that arrives late, in any order."""
