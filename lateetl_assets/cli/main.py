"""The command group. Each command is the function of its own name in the module of that name.

A command imports the loader inside its body, so that `--help` need not wait for DuckDB.
"""

import atexit
import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules
from typing import Any, NoReturn

import click

from lateetl_assets.cli import commands
from lateetl_assets.cli.output import warn
from lateetl_assets.errors import LateEtlError, UsageError
from lateetl_assets.version import __version__

_INTERRUPTED = 130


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
            with _logged_warnings():
                return super().invoke(ctx)
        except LateEtlError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except KeyboardInterrupt:
            _fail("interrupted. Each table is as it was before its load, or after", _INTERRUPTED)
        except BrokenPipeError:
            # Click ends quietly when the reader has gone.
            raise
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
        except MemoryError:
            _fail("out of memory. Set memory_limit in the model, or deliver smaller files", 1)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@contextmanager
def _logged_warnings() -> Iterator[None]:
    """What the package logs, such as whom it is waiting for, is printed like any other warning."""
    log, handler = logging.getLogger("lateetl_assets"), _Warnings(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _fail(message: str, exit_code: int) -> NoReturn:
    warn(f"Error: {message}", "red")
    raise SystemExit(exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Load a star schema from data that arrives late, in any order."""
    # Redirected on Windows, stdout cannot encode most of the world's names.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Start-up makes many objects that live to the end, so collecting them is wasted time, also at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
