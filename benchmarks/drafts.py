"""What it costs to draft a model from many small files."""

import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import click

from benchmarks.harness import Failed, count_option, judge, run

_HEADERS = (
    "Province/State,Country,Last Update,Confirmed,Deaths",
    "Province/State,Country,Last Update,Confirmed,Deaths,Latitude",
    "Province_State,Country,Last_Update,Confirmed,Deaths,Lat,Active",
)


@click.command()
@count_option("--files", 200)
def drafts(files: int) -> None:
    """`init` on daily files of 500 rows, whose header changes twice."""
    click.echo("Drafts")
    with tempfile.TemporaryDirectory() as folder:
        (daily := Path(folder, "landing/daily")).mkdir(parents=True)
        for number in range(files):
            day, header = date(2020, 1, 1) + timedelta(number), _HEADERS[3 * number // files]
            rows = (
                (f"P{n % 5}", f"C{n // 5}", f"{day} 18:00", n * number, number, n / 8, n) for n in range(500)
            )
            lines = (",".join(map(str, row[: header.count(",") + 1])) for row in rows)
            (daily / f"{day:%m-%d-%Y}.csv").write_text("\n".join([header, *lines]))
        cost = run(
            [Path(sys.executable).with_name("lateetl"), "init", "--from", "landing", "--no-ask"], Path(folder)
        )
        if f"{500 * files:,} rows in {files} files" not in Path(folder, "lateetl.yaml").read_text():
            raise Failed("the files are not one source")
    judge(f"CPU time for {files} files", cost.cpu_seconds, at_most=15, unit=" s")
