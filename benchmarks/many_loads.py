"""Many small loads of the retail star, against the same files loaded at once.

    python -m benchmarks.many_loads [LOADS] [SALES_PER_LOAD]

The loads run in this process, so the times leave out start-up, which would hide any growth.
"""

import random
import shutil
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import click

from benchmarks.harness import HERE, WAREHOUSE, Failed, query
from benchmarks.workload import ANSWERS
from lateetl_assets.model.reading import read_model
from lateetl_assets.operations.loader import load

TIERS = ("bronze", "silver", "gold")


def deliver(folder: Path, number: int, size: int) -> None:
    """New sales, corrections of earlier ones, and customers and products that are new, changed or late."""
    dice, now = random.Random(number), datetime(2025, 1, 1) + timedelta(hours=number)

    def sale(order: int, sold_at: datetime) -> str:
        members = f"C{dice.randrange(5 * number + 10)},P{dice.randrange(number + 2)},S{dice.randrange(21)}"
        return f"{order},1,{sold_at},{now},{dice.randint(1, 9)},{dice.randrange(10_000) / 100},{members}"

    customers = [*range(5 * number, 5 * number + 5), dice.randrange(5 * number + 1)]
    corrected = dice.sample(range(number * size), size // 50) if number else []
    files = {
        "customers": [
            "customer_id,changed_at,name,tier,city",
            *(f"C{each},{now},Name {each},{dice.choice(TIERS)},City {each % 40}" for each in customers),
        ],
        "products": ["product_id,name,category", f"P{number},Product {number},Category {number % 20}"],
        "sales": [
            "order_id,line,sold_at,updated_at,quantity,amount,customer_id,product_id,store_id",
            *(sale(order, now) for order in range(number * size, (number + 1) * size)),
            *(sale(order, now - timedelta(hours=number - order // size)) for order in corrected),
        ],
    }
    if number == 0:
        files["stores"] = ["store_id,region", *(f"S{each},Region {each % 4}" for each in range(20))]
    for source, lines in files.items():
        (folder / "landing" / source).mkdir(parents=True, exist_ok=True)
        (folder / "landing" / source / f"{number:05}.csv").write_text("\n".join(lines) + "\n")


def timed_load(folder: Path) -> float:
    started = time.perf_counter()
    if not (result := load(read_model(folder))).ok:
        raise Failed(str(result))
    return time.perf_counter() - started


def megabytes(folder: Path) -> float:
    return (folder / WAREHOUSE).stat().st_size / 2**20


@click.command()
@click.argument("loads", default=1000, type=click.IntRange(15))
@click.argument("sales_per_load", default=100)
def main(loads: int, sales_per_load: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        many, once = Path(scratch, "many"), Path(scratch, "once")
        many.mkdir()
        shutil.copy(HERE / "lateetl.yaml", many)
        seconds = []
        for number in range(loads):
            deliver(many, number, sales_per_load)
            seconds.append(timed_load(many))
            if (number + 1) % 50 == 0:
                click.echo(f"load {number + 1}: {seconds[-1]:.2f} s, {megabytes(many):.1f} MB", err=True)
        shutil.copytree(many, once, ignore=shutil.ignore_patterns(f"{WAREHOUSE}*"))
        timed_load(once)
        if query(ANSWERS, many / WAREHOUSE) != query(ANSWERS, once / WAREHOUSE):
            raise Failed("the two warehouses give different answers")
        early, late = median(seconds[7:12]), median(seconds[-5:])
        click.echo(f"Loads 8 to 12: {early:.2f} s. The last five: {late:.2f} s ({late / early:.2f} times).")
        sizes = megabytes(many), megabytes(once)
        click.echo(
            f"File: {sizes[0]:.1f} MB. Loaded at once: {sizes[1]:.1f} MB ({sizes[0] / sizes[1]:.2f} times)."
        )


if __name__ == "__main__":
    main()
