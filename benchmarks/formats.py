"""What it costs to deliver text rather than Parquet."""

from itertools import chain, islice
from pathlib import Path

import click

from benchmarks.harness import Cost, Failed, count_option, generated, judge, new_project, query, show
from benchmarks.workload import ANSWERS, Retail, retail_model


@click.command()
@count_option("--sales", 10_000_000)
@count_option("--repeats", 1)
def formats(sales: int, repeats: int) -> None:
    """The retail workload's first load from CSV against Parquet."""
    click.echo("Formats: the first load")
    parquet, expected = _first_load(Retail(sales), repeats)
    csv, found = _first_load(Retail(sales, format="csv"), repeats)
    if found != expected:
        raise Failed(f"CSV answers {found}, and Parquet {expected}")
    small_csv, _ = _first_load(Retail(sales // 10, format="csv"), repeats)
    judge("time, CSV against Parquet", csv.seconds / parquet.seconds, at_most=2)
    show("peak memory, CSV against Parquet", f"{csv.peak_mb / parquet.peak_mb:6.2f}x")
    show("peak memory, CSV against a tenth of it", f"{csv.peak_mb / small_csv.peak_mb:6.2f}x")


def _first_load(workload: Retail, repeats: int) -> tuple[Cost, object]:
    with new_project(retail_model()) as project:
        show(f"{workload.size:,} sales as {workload.format}", cost := project.load(workload.initial, repeats))
        return cost, query(ANSWERS, project.warehouse)


@click.command()
@count_option("--rows", 2_000_000)
@count_option("--repeats", 1)
def irregular(rows: int, repeats: int) -> None:
    """A CSV file with one irregular line, against the same file without it, in CPU time."""
    click.echo("Irregular CSV files")
    sales = f"""SELECT i AS id, TIMESTAMP '2025-01-01' + to_seconds(i) AS sold_at,
        'C' || i % 9973 AS customer, (i % 997 / 4)::DECIMAL(12, 2) AS amount FROM range({rows}) t(i)"""
    file = generated("sales.csv", sales)
    clean = _with_line(file, "", rows, rows, repeats)
    show(f"{rows:,} clean rows", clean)
    for name, (line, place) in {
        "a footer": ("Total,,,1234.50\n", rows),
        "an empty line": ("\n", rows // 2),
        "a row with too few fields": ("-1,2025-01-01\n", rows // 2),
        "a quote that is not closed": ('-1,2025-01-01,"C1,1.00\n', rows // 2),
        "a value that is no number": ("-1,2025-01-01,C1,lots\n", rows // 2),
    }.items():
        judge(name, _with_line(file, line, place, rows, repeats).cpu_seconds / clean.cpu_seconds, at_most=1.5)


def _with_line(file: Path, line: str, place: int, rows: int, repeats: int) -> Cost:
    columns = {"id": "integer", "sold_at": "timestamp", "customer": "text", "amount": "decimal(12,2)"}
    fact = {"source": "sales", "grain": ["id"], "event_at": "sold_at", "columns": columns}
    with new_project({"facts": {"sales": fact}}) as project:
        (folder := project.folder / "landing" / "sales").mkdir(parents=True)
        with file.open() as lines, (folder / "1.csv").open("w") as copy:
            copy.writelines(chain(islice(lines, place + 1), [line], lines))
        cost = project.load({}, repeats)
        project.expect("SELECT count(*) FROM fact_sales", rows)
        return cost
