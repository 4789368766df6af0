"""An outline as the text of lateetl.yaml, with the reason for each guess beside it."""

from collections.abc import Iterable, Iterator
from datetime import date
from textwrap import indent

import yaml

from lateetl_assets.drafting import names
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.drafting.keys import change_time, is_unique, unique_by_chance, varies
from lateetl_assets.drafting.outline import Outline, Reference, Table, event_time, times
from lateetl_assets.intake.paths import date_in_path
from lateetl_assets.intake.values.headers import header_key
from lateetl_assets.loading.warnings import rows as counted
from lateetl_assets.model.column import FROM_PATH
from lateetl_assets.model.types import BOOLEAN
from lateetl_assets.model.variables import overridable

_PREFACE = """\
# Drafted by `lateetl init` from the files in the landing folder. Check each key and grain before the
# first load, since they cannot change after it. Give `scd: 2` to each attribute whose history matters.
#
# when_missing says what becomes of a row whose member has not arrived:
#
#                                    the member is expected later    it is not
#   the row has value without it     infer                           unknown
#   it has none                      queue                           discard
"""
_WIDTH = 10_000


def model_text(outline: Outline, landing: str) -> str:
    places = {"warehouse": "warehouse.duckdb", "landing": landing}
    top = [_line(key, overridable(f"LATEETL_{key.upper()}", place)) for key, place in places.items()]
    top.append(_line("timezone", "UTC", "of times that have no offset, and of the calendar"))
    sections = {
        "sources": [line for each in outline.sources for line in _source(each)],
        "dimensions": [_block(each.name, _dimension(each)) for each in outline.dimensions.values()],
        "facts": [_block(each.name, _fact(each)) for each in outline.facts.values()],
    }
    blocks = [_block(name, lines) for name, lines in sections.items() if lines]
    return "\n".join([_PREFACE, "".join(top), *blocks])


def orphan_rate(table: Table, reference: Reference) -> str:
    match, empty = reference.match, table.source.count - reference.match.filled
    if match.orphans:
        rate = f"{match.orphans:,} of {counted(match.filled)} ({match.orphans / match.filled:.1%})"
        found = f"orphans: {rate}, for {counted(match.missing_keys, 'missing key')}"
    else:
        found = f"no orphans in {counted(match.filled)}"
    return found + f"; the key is empty in {empty:,}" * bool(empty)


def _source(source: Profile) -> Iterator[str]:
    settings = source.found.source.model_dump(mode="json", exclude_defaults=True)
    remarks = ["it has no header row, so name its columns here and below"] * ("header" in settings)
    if source.nulls:
        settings["nulls"] = source.nulls
        remarks.append("nulls stand for nothing in its numbers, and are taken to do so in its text")
    if settings:
        yield _line(source.found.name, settings, "; ".join(remarks))


def _dimension(table: Table) -> Iterator[str]:
    source, time = table.source, change_time(table.source)
    yield _line("source", source.found.name, _size(source))
    yield _line("key", [each.name for each in table.key], "it tells apart the members in these files")
    if time:
        yield _line("effective_at", time.name)
    elif len(source.found.paths) > 1 and all(map(date_in_path, source.found.paths)):
        yield "# snapshot: true  # if each file is the whole dimension: a member that it lacks is deleted\n"
    deleted = _deletion_mark(source)
    if deleted:
        yield _line("deleted", deleted.name)
    attributes = [each for each in source.columns if each not in (*table.key, time, deleted)]
    changing = [each for each in attributes if time and varies(source, table.key, each)]
    yield _block("columns", _columns(table, changing))
    yield from _references(table)


def _fact(table: Table) -> Iterator[str]:
    source, event = table.source, event_time(table.source)
    yield _line("source", source.found.name, _size(source))
    yield from _grain(table) if table.key else _log(table)
    columns = list(_columns(table, []))
    if table.parent:
        parent = {"fact": table.parent.dimension, **_policy(table, table.parent)}
        yield _line("parent", parent, orphan_rate(table, table.parent))
    elif event:
        others = [each.name for each in times(source) if each is not event]
        yield _line("event_at", event.name, f"or is it {' or '.join(others)}?" if others else "")
    else:
        name = names.unused("event_date", {each.name for each in source.columns})
        yield _line(
            "event_at", name, "no column has a time in every row. Name the right one, if there is one"
        )
        default = FROM_PATH if all(map(date_in_path, source.found.paths)) else date.today().isoformat()
        columns.append(_line(name, {"type": "date", "optional": True, "default": default}))
    yield _block("columns", columns)
    yield from _references(table)


def _log(table: Table) -> Iterator[str]:
    source = table.source
    yield _line("append_only", True, "no column identifies a row, so each is an event and none is corrected")
    referring = [each.match.column for each in table.references]
    candidates = [*referring, *filter(None, [event_time(source)])]
    candidates += [each for each in source.columns if names.is_id(each.name) and each not in referring]
    if key := unique_by_chance(source, candidates):
        yield "# " + _line("grain", [each.name for each in key], "unique here. If always, use it instead")


def _grain(table: Table) -> Iterator[str]:
    source, time = table.source, change_time(table.source)
    remark = "a later row with the same values is a correction"
    if not (time or is_unique(source, table.key)):
        remark += ". Some occur in several files: check that they are"
    yield _line("grain", [each.name for each in table.key], remark)
    if time:
        yield _line("version_at", time.name)
    if deleted := _deletion_mark(source):
        yield _line("deleted", deleted.name)


def _deletion_mark(source: Profile) -> Column | None:
    return next(
        (each for each in source.columns if each.type == BOOLEAN and names.is_deletion_mark(each.name)), None
    )


def _columns(table: Table, changing: list[Column]) -> Iterator[str]:
    referring = [each.match.column for each in table.references]
    for column in table.source.columns:
        details: dict[str, object] = {"type": str(column.type)}
        if header_key(column.name) != header_key(column.header):
            details["from"] = column.header
        if column.is_optional:
            details["optional"] = True
        if column in changing:
            details["scd"] = 2
        if len(details) > 1 or column in table.key or column not in referring:
            remark = "" if column.filled else "empty so far"
            yield _line(
                column.name, details if len(details) > 1 else details["type"], column.remark or remark
            )
    if repeated := table.source.repeated:
        yield f"# Left out, because each occurs twice in a file: {', '.join(map(repr, repeated))}\n"


def _references(table: Table) -> Iterator[str]:
    def line(reference: Reference) -> str:
        target = {"dimension": reference.dimension} if reference.role != reference.dimension else {}
        return _line(reference.role, target | _policy(table, reference), orphan_rate(table, reference))

    if table.references:
        yield _block("references", map(line, table.references))


def _policy(table: Table, reference: Reference) -> dict[str, object]:
    policy: dict[str, object] = {"key": [reference.match.column.name], "when_missing": reference.when_missing}
    # These two would otherwise leave out the rows that name no member at all.
    if reference.match.filled < table.source.count and reference.when_missing in ("queue", "discard"):
        policy["when_empty"] = "unknown"
    return policy


def _size(source: Profile) -> str:
    return f"{counted(source.count)} in {counted(len(source.found.paths), 'file')}"


def _block(name: str, lines: Iterable[str]) -> str:
    return f"{_flow(name)}:\n{indent(''.join(lines), '  ')}"


def _line(name: str, value: object, remark: str = "") -> str:
    printable = "".join(char if char.isprintable() else " " for char in remark)
    return f"{_flow(name)}: {_flow(value)}" + f"  # {printable}" * bool(remark) + "\n"


def _flow(value: object) -> str:
    """YAML on one line, quoted where it must be."""
    return yaml.dump(
        [value], Dumper=_OneLine, default_flow_style=True, sort_keys=False, allow_unicode=True, width=_WIDTH
    )[1:-2]


class _OneLine(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
