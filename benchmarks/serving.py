"""Sales published to PostgreSQL by the command, and merged into it by dlt."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.databases import ANSWER, SALES, TIMES_AS_FAST_AS_DLT, last_row, running_postgres
from benchmarks.harness import HERE, Cost, Failed, count_option, judge, new_project, query, run, show
from benchmarks.peer import environment_of

_GROWTH = 10
_MODEL = {"publish": {"url": "${SERVED:-}", "schema": "star"}, "facts": {"sales": SALES}}
_SALES = """
    SELECT
        n // 4 AS order_id, n % 4 AS line, 'C' || n * 31 % 200000 AS customer_id,
        'P' || n * 17 % 20000 AS product_id, 'S' || n % 1000 AS store_id, 1 + n % 9 AS quantity,
        CAST(n * 7 % 50000 / 100 + {is_changed}::int AS DECIMAL(12, 2)) AS amount,
        TIMESTAMP '2024-01-01' + n * INTERVAL 1 SECOND AS sold_at,
        sold_at + {is_changed}::int * INTERVAL 1 YEAR AS updated_at
    FROM range({sales}) AS numbers (n)
"""
_FIRST, _CHANGE = TIMES_AS_FAST_AS_DLT


@click.command()
@count_option("--sales", 2_000_000, f"The last step has {_GROWTH} times as many.")
@count_option("--repeats", 3)
def serving(sales: int, repeats: int) -> None:
    """`lateetl publish` to PostgreSQL beside dlt's merge, with each answer compared with the deliveries'."""
    click.echo(f"To PostgreSQL: {sales:,} sales")
    costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)
    with running_postgres() as url:
        for tool in ("dlt", "publish") * repeats:
            for step, cost in _serve(tool, url, sales, 100):
                costs[tool, step].append(cost)
                show(f"{tool}: {step}", cost)
        larger = dict(_serve("publish", url, sales * _GROWTH, 100 * _GROWTH))[_CHANGE]
        show(f"publish: as many changes in {sales * _GROWTH:,} sales", larger)
    click.echo(f"Against dlt, by medians of {repeats}. Every answer equals the deliveries'")
    seconds = {key: Cost.median(each).seconds for key, each in costs.items()}
    for step, target in TIMES_AS_FAST_AS_DLT.items():
        judge(f"speed: {step}", seconds["dlt", step] / seconds["publish", step], at_least=target)
    judge(f"cost on {_GROWTH} times the table", larger.seconds / seconds["publish", _CHANGE], at_most=2)


def _serve(tool: str, url: str, sales: int, one_in: int) -> Iterator[tuple[str, Cost]]:
    """One order in `one_in` changes. Both tools start from typed rows, so lateetl's load is not timed."""
    is_chosen = f"order_id % {one_in} = 0"
    first, changed = (_SALES.format(sales=sales, is_changed=each) for each in ("false", f"({is_chosen})"))
    steps = {_FIRST: (first, first), _CHANGE: (f"{changed} WHERE {is_chosen}", changed)}
    last_row(url, "DROP SCHEMA IF EXISTS star, star_staging CASCADE; SELECT 1")
    with new_project(_MODEL) as project:
        for number, (step, (delivered, whole)) in enumerate(steps.items()):
            project.deliver({f"sales/{number}.parquet": delivered})
            if tool == "dlt":
                command, table = [environment_of("dlt") / "bin/python", HERE / "dlt_peer/serve.py"], "sales"
            else:
                run([lateetl := Path(sys.executable).with_name("lateetl"), "load"], project.folder, SERVED="")
                command, table = [lateetl, "publish"], "fact_sales"
            cost = run(command, project.folder, SERVED=url, RUNTIME__DLTHUB_TELEMETRY="false")
            [due] = query(ANSWER.format(f"({whole})"))
            # Otherwise the server would do this by itself, during the next step.
            last_row(url, f"ANALYZE star.{table}; CHECKPOINT; SELECT 1")
            if (found := last_row(url, ANSWER.format(f"star.{table}"))) != due:
                raise Failed(f"after {tool}, PostgreSQL gave {found}, and {due} was due")
            yield step, cost
