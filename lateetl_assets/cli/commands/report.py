from datetime import datetime
from pathlib import Path

import click

from lateetl_assets.cli.options import model_option, now_option
from lateetl_assets.cli.output import progress, say


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write.",
)
@click.option(
    "--data-docs",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write Great Expectations' Data Docs.",
)
@model_option
@now_option
def report(output: Path, data_docs: Path | None, model: Path, now: datetime) -> None:
    """Write one HTML page on what is loaded, waiting and late."""
    from lateetl_assets.inspection.data_docs import write_data_docs
    from lateetl_assets.inspection.report import render_report
    from lateetl_assets.model.reading import read_model
    from lateetl_assets.warehouse.opening import open_warehouse

    with progress("Measuring"), open_warehouse(read_model(model), read_only=True) as warehouse:
        page = render_report(warehouse, now)
        index = write_data_docs(warehouse, data_docs) if data_docs else None
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    for written in filter(None, (output, index)):
        say(f"Wrote {written}")
