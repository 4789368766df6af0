"""A folder with a model and deliveries, as a user has it."""

import os
import shlex
from contextlib import chdir
from itertools import count
from textwrap import dedent

import duckdb
import sqlglot
from click.testing import CliRunner

from lateetl_assets.cli import main
from lateetl_assets.model.reading import read_model
from lateetl_assets.warehouse.opening import open_warehouse


class Project:
    def __init__(self, folder, settings=""):
        """`settings` are top-level lines for every model, which is how a test chooses its engine."""
        self.folder, self.settings = folder, settings
        self._seconds = count(1_700_000_000)

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        content = dedent(content).lstrip("\n")
        file.write_text(
            content + "\n" + self.settings if path == "lateetl.yaml" else content, encoding="utf-8"
        )
        # A test can write twice within one tick of the file system's clock.
        os.utime(file, (second := next(self._seconds), second))

    def model(self, content):
        self.write("lateetl.yaml", content)

    def deliver(self, path, content):
        self.write(f"landing/{path}", content)

    @property
    def star(self):
        return read_model(self.folder)

    def run(self, command, exit_code=0):
        """Run a command line without its `lateetl`, and give what it printed."""
        with chdir(self.folder):
            result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    def execute(self, statement):
        """Write to a DuckDB warehouse, as another program would."""
        with duckdb.connect(self.folder / "warehouse.duckdb") as connection:
            connection.execute(statement)

    def rows(self, query):
        """Run a query in DuckDB's dialect, whichever engine holds the warehouse."""
        with open_warehouse(self.star, read_only=True) as warehouse:
            return warehouse.engine.rows(sqlglot.parse_one(query, dialect="duckdb"))
