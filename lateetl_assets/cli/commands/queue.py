import sys
from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, tables_argument
from lateetl_assets.cli.output import print_table, say

_SHOWN = 20


@click.command()
@tables_argument
@click.option("--csv", "as_csv", is_flag=True, help="Print every key as CSV, to send to the source's owner.")
@model_option
def queue(tables: tuple[str, ...] | None, as_csv: bool, model: Path) -> None:
    """Show which missing keys hold how many rows, and since when.

    TABLES are names from the model. With none, every table's queue is shown.
    """
    from lateetl_assets.inspection.queue import csv_text, queue_reports
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    with open_warehouse(read_model(model), read_only=True) as warehouse:
        reports = queue_reports(warehouse, tables)
    if as_csv:
        _print_csv(csv_text(reports))
        return
    if not reports:
        say("Nothing is queued.")
    for number, (name, report) in enumerate(reports.items()):
        if number:
            say()
        header = ["Table", *(column.replace("_", " ").capitalize() for column in report[0])]
        print_table(header, ([name, *map(_to_the_second, entry.values())] for entry in report[:_SHOWN]))
        if more := len(report[_SHOWN:]):
            say(f"{more:,} more keys are in waiting_{name}, and in `lateetl queue --csv`.")


def _print_csv(text: str) -> None:
    if sys.stdout.isatty():
        for line in text.splitlines():
            say(line)
    else:
        # Without the byte order mark, Excel misreads every key that is not ASCII.
        click.echo(text.encode("utf-8-sig"), nl=False)


def _to_the_second(value: object) -> object:
    return value.replace(microsecond=0) if isinstance(value, datetime) else value
