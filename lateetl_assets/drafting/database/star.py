"""Which of a database's tables are dimensions and which are facts, as the text of lateetl.yaml."""

from collections.abc import Iterator
from datetime import date

from lateetl_assets.drafting import names
from lateetl_assets.drafting.database.catalog import ANY_NUMBER, Column, ForeignKey, Table
from lateetl_assets.drafting.table_names import TableNames
from lateetl_assets.drafting.yaml_text import left_out_lines, model_yaml, yaml_block, yaml_line
from lateetl_assets.model.types import TIMESTAMP

_PREFACE = """\
# Drafted by `lateetl init` from a database's types and keys. Remove the tables that you do not need, and
# check each event_at before the first load. Give `scd: 2` to each attribute whose history matters.
# Set each when_gone: keep if old rows are purged, remove if they are deleted. Until then, a table that loses
# rows is refused.
"""


class DatabaseStar:
    preface = _PREFACE

    def __init__(self, tables: list[Table]) -> None:
        self._tables, self._names = tables, TableNames()
        self._referred_to = {
            key.target for each in tables for key in each.foreign_keys if key.target is not each
        }
        sources: set[str] = set()
        self._sources = {each: names.unused(each.name, sources) for each in tables}
        self.dimensions = {
            each: self._names.table(_entity(each)) for each in tables if not self._is_fact(each)
        }
        self.facts = {each: self._names.table(each.name) for each in tables if self._is_fact(each)}
        self._references: dict[Table, list[ForeignKey]] = {each: [] for each in tables}
        for table in tables:
            for key in (each for each in table.foreign_keys if each.target in self.dimensions):
                is_hierarchy = key.target is table and {*key.columns} != {*table.key}
                if is_hierarchy or not self._leads_to(key.target, table):
                    self._references[table].append(key)

    def text(self, *, url: str | None = None, landing: str | None = None) -> str:
        sections = {
            "sources": [yaml_line(name, self._source(each, url)) for each, name in self._sources.items()],
            "dimensions": [yaml_block(name, self._dimension(each)) for each, name in self.dimensions.items()],
            "facts": [yaml_block(name, self._fact(each)) for each, name in self.facts.items()],
        }
        return model_yaml(self.preface, landing, sections)

    def _source(self, table: Table, url: str | None) -> dict[str, object]:
        times = (each for each in table.columns.values() if each.type == TIMESTAMP)
        cursors = [each.header for each in times if names.is_write_time(each.name)] if table.key else []
        cursor = {"cursor": cursors[0]} if cursors else {}
        return {"url": url, "table": table.spelling.replace("${", "$${"), **cursor, "when_gone": None}

    def _is_fact(self, table: Table) -> bool:
        """People and things have a name. Events have a time, and links between members only their keys."""
        if not table.key:
            return True
        if any(names.is_name(each.name, _entity(table)) for each in table.columns.values()):
            return False
        if table not in self._referred_to:
            return bool(table.foreign_keys or _event_time(table))
        time = _event_time(table)
        return bool(table.foreign_keys and time and _is_event(table, time))

    def _leads_to(self, start: Table, end: Table) -> bool:
        onward = (each.target for each in self._references[start] if each.target is not start)
        return start is end or any(self._leads_to(each, end) for each in onward)

    def _dimension(self, table: Table) -> Iterator[str]:
        yield yaml_line("source", self._sources[table])
        yield yaml_line("key", _names(table.key))
        yield yaml_block("columns", _columns(table))
        yield from self._reference_lines(table, self._references[table])

    def _fact(self, table: Table) -> Iterator[str]:
        columns, references = [*_columns(table)], self._references[table]
        yield yaml_line("source", self._sources[table])
        if table.key:
            yield yaml_line("grain", _names(table.key))
        else:
            yield yaml_line("append_only", True, "it has no primary key. Give a grain instead, if it has one")
        if time := _event_time(table):
            yield yaml_line("event_at", time.name)
        elif header := self._header(table):
            parent = {
                "fact": self.facts[header.target],
                "key": _names(header.columns),
                "when_missing": "queue",
            }
            yield yaml_line("parent", parent)
            inherited = {each.target for each in self._references[header.target]}
            references = [each for each in references if each.target not in inherited]
        else:
            yield from self._undated(table, columns)
        yield yaml_block("columns", columns)
        yield from self._reference_lines(table, references)

    def _undated(self, table: Table, columns: list[str]) -> Iterator[str]:
        made_up = names.unused("event_date", {*_names([*table.columns.values()])})
        yield yaml_line("event_at", made_up, "no column must have the time of each event. Name one, if any")
        columns.append(yaml_line(made_up, {"type": "date", "optional": True, "default": str(date.today())}))

    def _header(self, table: Table) -> ForeignKey | None:
        required = (key for key in table.foreign_keys if all(each.is_required for each in key.columns))
        return next((key for key in required if key.target in self.facts and _event_time(key.target)), None)

    def _reference_lines(self, table: Table, keys: list[ForeignKey]) -> Iterator[str]:
        references: dict[str, object] = {}
        for key in keys:
            role = dimension = self.dimensions[key.target]
            stem = names.without_id(key.columns[-1].name)
            is_named = len(key.columns) == 1 and stem not in ("", dimension, key.target.name)
            if is_named or role in references or key.target is table:
                role = self._names.role(key.columns[-1].name, dimension)
            target = {"dimension": dimension} if role != dimension else {}
            references[role] = target | {"key": _names(key.columns), "when_missing": "infer"}
        if references:
            yield yaml_block("references", (yaml_line(*each) for each in references.items()))


def _entity(table: Table) -> str:
    return names.singular(table.name, table.columns)


def _names(columns: list[Column]) -> list[str]:
    return [each.name for each in columns]


def _event_time(table: Table) -> Column | None:
    """A fact with no time is rejected, so the column must be NOT NULL."""
    times = (each for each in table.columns.values() if each.type.is_time and each.is_required)
    return next((t for t in times if not (names.is_change_time(t.name) or names.is_other_time(t.name))), None)


def _is_event(table: Table, time: Column) -> bool:
    """Members have a creation time too, so that marks an event only if the row has an amount."""
    return "creat" not in time.name or any(names.is_sum(each.name) for each in table.columns.values())


def _columns(table: Table) -> Iterator[str]:
    for column in table.columns.values():
        kind = str(column.type)
        details = kind if column.name == column.header else {"type": kind, "from": column.header}
        yield yaml_line(column.name, details, "check that its digits fit" * (column.type == ANY_NUMBER))
    yield from left_out_lines(table.left_out)
