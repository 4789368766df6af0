"""A shop's own database, and the star that is loaded from it."""

import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import psycopg2

TABLES = """
CREATE TABLE customers (customer_id integer PRIMARY KEY, city text);
CREATE TABLE orders (
    order_id integer PRIMARY KEY, customer_id integer, ordered_on date, amount integer, note text,
    updated_at timestamp
);
CREATE INDEX orders_by_time ON orders (updated_at);
INSERT INTO customers VALUES (1, 'Oslo'), (2, 'Rome');
INSERT INTO orders VALUES
    (1, 1, '2024-01-01', 10, 'one', '2024-01-01 10:00:00'),
    (2, 2, '2024-01-05', 20, 'two', '2024-01-05 10:00:00')
"""
MODEL = """
sources:
  customers: {url: "${SHOP}", table: customers, when_gone: remove}
  orders: {url: "${SHOP}", table: orders, cursor: updated_at, when_gone: remove}
dimensions:
  customer: {source: customers, key: [customer_id], columns: {customer_id: integer, city: text}}
facts:
  orders:
    source: orders
    grain: [order_id]
    event_at: ordered_on
    columns: {order_id: integer, ordered_on: date, amount: integer}
    references:
      customer: {key: [customer_id], when_missing: infer}
"""


def amounts(project):
    return dict(project.rows("SELECT order_id, amount FROM fact_orders"))


def order(number, amount, day):
    return (
        f"INSERT INTO orders VALUES ({number}, 1, '2024-01-01', {amount}, 'new', '2024-01-{day:02} 10:00:00')"
    )


@dataclass
class Database:
    url: str
    connect: Callable

    def run(self, *scripts):
        """Gives the rows of the last statement."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in ";".join(scripts).split(";"):
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def run_apart(self, statement):
        """Two copies of SQLite in one process do not see each other's locks."""
        if not self.url.startswith("sqlite"):
            return self.run(statement)
        script = (
            "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).execute(sys.argv[2])"
        )
        return subprocess.run(
            [sys.executable, "-c", script, self.url.removeprefix("sqlite:///"), statement], check=True
        )


@dataclass
class Server:
    port: int
    password: str
    run: Callable

    def new_database(self):
        name = f"shop_{secrets.token_hex(4)}"
        self._database("postgres").run(f"CREATE DATABASE {name}")
        return self._database(name)

    def _database(self, name):
        url = f"postgresql://lake:{self.password}@127.0.0.1:{self.port}/{name}"

        def connect():
            connection = psycopg2.connect(url)
            connection.autocommit = True
            return connection

        return Database(url, connect)
