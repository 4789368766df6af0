"""A table in PostgreSQL, loaded by the command and by dlt."""

import secrets
import socket
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from benchmarks.harness import HERE, Cost, count_option, judge, new_project, run, show
from benchmarks.peer import environment_of

TIMES_AS_FAST_AS_DLT = {"first load": 2, "a changed 1%": 4}
_TABLE = """
    DROP TABLE IF EXISTS sales;
    CREATE TABLE sales AS
    SELECT
        n / 4 AS order_id, mod(n, 4) AS line, 'C' || mod(n * 31, 200000) AS customer_id,
        'P' || mod(n * 17, 20000) AS product_id, 'S' || mod(n, 1000) AS store_id, 1 + mod(n, 9) AS quantity,
        CAST(mod(n * 7, 50000) / 100.0 AS numeric(12, 2)) AS amount,
        TIMESTAMP '2024-01-01' + n * INTERVAL '1 second' AS sold_at,
        TIMESTAMP '2024-01-01' + n * INTERVAL '1 second' AS updated_at
    FROM generate_series(1, CAST({sales} AS bigint)) AS n;
    ALTER TABLE sales ADD PRIMARY KEY (order_id, line);
    CREATE INDEX ON sales (updated_at);
    ANALYZE sales
"""
_CHANGE = """
    UPDATE sales SET amount = amount + 1, updated_at = updated_at + INTERVAL '1 year'
    WHERE mod(order_id, 100) = 0;
    ANALYZE sales
"""
ANSWER = "SELECT count(*), sum(amount), sum(quantity), count(DISTINCT customer_id), max(updated_at) FROM {}"
SALES = {
    "source": "sales",
    "grain": ["order_id", "line"],
    "event_at": "sold_at",
    "version_at": "updated_at",
    "columns": {
        **dict.fromkeys(("order_id", "line", "quantity"), "integer"),
        **dict.fromkeys(("customer_id", "product_id", "store_id"), "text"),
        **dict.fromkeys(("sold_at", "updated_at"), "timestamp"),
        "amount": "decimal(12,2)",
    },
}
_MODEL = {
    "sources": {"sales": {"url": "${SHOP}", "table": "sales", "cursor": "updated_at"}},
    "facts": {"sales": SALES},
}


@click.command()
@count_option("--sales", 2_000_000)
@count_option("--repeats", 3)
def database(sales: int, repeats: int) -> None:
    """`lateetl load` from PostgreSQL beside dlt, with each answer compared with the database's."""
    click.echo(f"From PostgreSQL: {sales:,} sales")
    tools = {
        "dlt": ([environment_of("dlt") / "bin/python", HERE / "dlt_peer/pipeline.py"], "shop.sales"),
        "load": ([Path(sys.executable).with_name("lateetl"), "load"], "fact_sales"),
    }
    scripts = dict(zip(TIMES_AS_FAST_AS_DLT, (_TABLE.format(sales=sales), _CHANGE), strict=True))
    costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)
    with running_postgres() as url:
        for tool, (command, table) in [*tools.items()] * repeats:
            with new_project(_MODEL) as project:
                for step, script in scripts.items():
                    answer = last_row(url, f"{script}; {ANSWER.format('sales')}")
                    cost = run(command, project.folder, SHOP=url, RUNTIME__DLTHUB_TELEMETRY="false")
                    project.expect(ANSWER.format(table), *answer)
                    costs[tool, step].append(cost)
                    show(f"{tool}: {step}", cost)
    click.echo(f"Against dlt, by medians of {repeats}. Every answer equals the database's")
    medians = {key: Cost.median(each) for key, each in costs.items()}
    for step, target in TIMES_AS_FAST_AS_DLT.items():
        judge(f"speed: {step}", medians["dlt", step].seconds / medians["load", step].seconds, at_least=target)
    peaks = {tool: max(medians[tool, step].peak_mb for step in scripts) for tool in tools}
    judge("peak memory", 100 * peaks["load"] / peaks["dlt"], at_most=50, unit="%")


@contextmanager
def running_postgres() -> Iterator[str]:
    """Gives the url of a new server."""
    from tests.trino.cluster import postgres

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, password = probe.getsockname()[1], secrets.token_hex()
    with postgres(port, password):
        yield f"postgresql://lake:{password}@127.0.0.1:{port}/postgres"


def last_row(url: str, script: str) -> tuple[Any, ...]:
    import psycopg2

    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(script)
        return tuple(cursor.fetchone())
