"""Plays Markdown scenarios: the manual's worked examples, and those under tests/behaviour.

Each `##` section that writes a lateetl.yaml is one scenario, played from the top in an empty folder.

- A code block is a file if the text before it ends with its path in backticks and a colon.
- In a `console` block, `$ lateetl ...` and `$ rm ...` are run, with any `NAME=value` before them
  and any `$NAME` in them. A command must exit 0, unless it ends with `# exits N`.
  Each other line must occur in its output, spacing apart; `...` matches anything.
- A `sql` block must give the table that follows it. An empty cell is NULL. Order counts with ORDER BY.
"""

import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pytest
import sqlglot

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(
    r"(?:`(?P<path>[^`\n]+)`:\n+)?^```(?P<kind>\w*)\n(?P<body>.*?)^```\n(?:\n(?P<table>(?:\|[^\n]*\n)+))?",
    re.M | re.S,
)


@dataclass(frozen=True)
class Scenario:
    name: str
    text: str

    @property
    def suits_any_engine(self):
        return not re.search(r"^warehouse:", self.text, re.M)

    def play(self, project, after_command=lambda: None):
        checks = 0
        for block in _BLOCK.finditer(self.text):
            if block["kind"] == "console":
                checks += _run(project, block["body"], after_command)
            elif block["kind"] == "sql" and block["table"]:
                checks += _compare(project, block["body"], block["table"])
            elif block["path"]:
                project.write(block["path"], block["body"])
        assert checks, "the scenario expects nothing"


def all_scenarios():
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("tests/behaviour/*.md"))]
    return [each for page in pages for each in _sections(page) if "`lateetl.yaml`:\n" in each.text]


def recipe(name):
    return next(each for each in _sections(ROOT / "docs/recipes.md") if each.name == f"recipes: {name}")


def _sections(page):
    _, *sections = re.split(r"^## ", page.read_text(encoding="utf-8"), flags=re.M)
    return [Scenario(f"{page.stem}: {section.splitlines()[0]}", section + "\n") for section in sections]


def _run(project, session, after_command):
    checks = 0
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        if command.startswith("rm "):
            (project.folder / command.removeprefix("rm ")).unlink()
            continue
        variables, _, command = os.path.expandvars(command).partition("lateetl ")
        call, _, exit_code = command.partition("# exits ")
        with pytest.MonkeyPatch.context() as patch:
            for assignment in variables.split():
                patch.setenv(*assignment.split("="))
            output = " ".join(project.run(call, int(exit_code or 0)).split())
        for line in filter(str.strip, expected.splitlines()):
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, output), f"{line!r} is not in: {output}"
            checks += 1
        after_command()
    return checks


def _compare(project, query, table):
    header, _, *expected = (
        [cell.strip() for cell in line.strip()[1:-1].split("|")] for line in table.splitlines()
    )
    parsed = sqlglot.parse_one(query, dialect="duckdb")
    assert header == parsed.named_selects, query
    found = [[_cell(value) for value in row] for row in project.rows(query)]
    if not parsed.args.get("order"):
        found, expected = sorted(found), sorted(expected)
    assert found == expected, f"{query}\ngave\n" + "\n".join(" | ".join(row) for row in found)
    return 1


def _cell(value):
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
