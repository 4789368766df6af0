"""An outline as the text of lateetl.yaml, with the reason for each guess beside it."""

from collections.abc import Iterator
from datetime import date

from lateetl_assets.drafting import names
from lateetl_assets.drafting.cadence import Cadence
from lateetl_assets.drafting.columns import Column, Profile
from lateetl_assets.drafting.keys import is_unique, unique_by_chance, varies
from lateetl_assets.drafting.outline import Outline, Reference, Table
from lateetl_assets.drafting.paths import DAY_FIRST
from lateetl_assets.drafting.yaml_text import left_out_lines, model_yaml, yaml_block, yaml_line
from lateetl_assets.intake.values.headers import header_key
from lateetl_assets.model.column import FROM_PATH
from lateetl_assets.model.types import BOOLEAN
from lateetl_assets.words import counted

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


def model_text(outline: Outline, landing: str) -> str:
    sections = {
        "sources": [line for each in outline.sources for line in _source(each, outline.cadences[each])],
        "dimensions": [yaml_block(each.name, _dimension(each)) for each in outline.dimensions.values()],
        "facts": [yaml_block(each.name, _fact(each)) for each in outline.facts.values()],
    }
    return model_yaml(_PREFACE, landing, sections)


def orphan_rate(table: Table, reference: Reference) -> str:
    match, empty = reference.match, table.source.count - reference.match.filled
    if match.orphans:
        rate = f"{match.orphans:,} of {counted(match.filled, 'row')} ({match.orphans / match.filled:.1%})"
        found = f"orphans: {rate}, for {counted(match.missing_keys, 'missing key')}"
    else:
        found = f"no orphans in {counted(match.filled, 'row')}"
    return found + f"; the key is empty in {empty:,}" * bool(empty)


def _source(source: Profile, cadence: Cadence) -> Iterator[str]:
    settings = source.found.source.model_dump(mode="json", exclude_defaults=True)
    if source.nulls:
        settings["nulls"] = source.nulls
    if cadence is Cadence.OVERWRITTEN:
        # One file cannot show whether it is the whole table or a rolling window.
        settings["when_gone"] = None
    first = "day" if settings.get("date_format") == DAY_FIRST else "month"
    remarks = {
        "header": "it has no header row, so name its columns here and below",
        "encoding": "a guess, since it is not Unicode. Check that its accents load rightly",
        "date_format": f"the dates in its paths seem to have the {first} first",
        "nulls": "they stand for nothing in its numbers, and are taken to do so in its text",
        "when_gone": "keep if old rows drop out, or remove. Until then, a file that loses rows is refused",
    }
    if settings:
        yield yaml_block(
            source.found.name, (yaml_line(*each, remarks.get(each[0], "")) for each in settings.items())
        )


def _dimension(table: Table) -> Iterator[str]:
    source, time, dates = table.source, table.source.change_time, table.source.found.dates
    yield yaml_line("source", source.found.name, _size(source))
    yield yaml_line("key", [each.name for each in table.key], "it tells apart the members in these files")
    if table.cadence in (Cadence.EDITIONS, Cadence.READINGS):
        yield yaml_line(
            "snapshot", True, "each date has the whole dimension: a member that it lacks is deleted"
        )
    elif time:
        yield yaml_line("effective_at", time.name)
    elif dates:
        yield "# snapshot: true  # if each file is the whole dimension: a member that it lacks is deleted\n"
    deleted = _deletion_mark(source)
    if deleted:
        yield yaml_line("deleted", deleted.name)
    attributes = [each for each in source.columns if each not in (*table.key, time, deleted)]
    changing = [each for each in attributes if (time or dates) and varies(source, table.key, each)]
    yield yaml_block("columns", _columns(table, changing))
    yield from _references(table)


def _fact(table: Table) -> Iterator[str]:
    source, columns = table.source, list(_columns(table, []))
    event = source.own_time or (None if source.found.dates else source.change_time)
    made_up = names.unused("event_date", {each.name for each in source.columns})
    yield yaml_line("source", source.found.name, _size(source))
    yield from _grain(table, [made_up] * table.is_periodic) if table.key else _log(table)
    if table.parent:
        parent = {"fact": table.parent.dimension, **_policy(table, table.parent)}
        yield yaml_line("parent", parent, orphan_rate(table, table.parent))
    elif event:
        others = [each.name for each in source.times if each is not event]
        yield yaml_line("event_at", event.name, f"or is it {' or '.join(others)}?" if others else "")
    else:
        yield yaml_line(
            "event_at", made_up, "no column has the time of each event. Name the right one, if any"
        )
        columns.append(yaml_line(made_up, {"type": "date", **_made_up_date(table)}))
    yield yaml_block("columns", columns)
    yield from _references(table)


def _made_up_date(table: Table) -> dict[str, object]:
    """A snapshot's date is no fact's own: it would make each of them change every time."""
    if table.source.found.dates and table.cadence is not Cadence.EDITIONS:
        return {"optional": True, "default": FROM_PATH}
    if parts := table.source.date_parts:
        return {"derive": f"make_date({', '.join([*parts, '1', '1'][:3])})"}
    return {"optional": True, "default": date.today().isoformat()}


def _log(table: Table) -> Iterator[str]:
    source = table.source
    yield yaml_line(
        "append_only", True, "no column identifies a row, so each is an event and none is corrected"
    )
    if table.cadence is Cadence.EDITIONS:
        yield "# Each date seems to repeat its rows. If so, give a grain and `replace_by: snapshot`.\n"
    referring = [each.match.column for each in table.references]
    candidates = [*referring, *filter(None, [source.own_time])]
    candidates += [each for each in source.columns if names.is_id(each.name) and each not in referring]
    if key := unique_by_chance(source, candidates):
        yield "# " + yaml_line("grain", [each.name for each in key], "unique here. If always, use it instead")


def _grain(table: Table, dates: list[str]) -> Iterator[str]:
    source, time, is_whole = table.source, table.source.change_time, table.is_snapshot
    remark = "a later row with the same values is a correction"
    if not (time or dates or is_whole or is_unique(source, table.key)):
        remark += ". Some occur in several files: check that they are"
    yield yaml_line("grain", [*(each.name for each in table.key), *dates], remark)
    if is_whole:
        yield yaml_line(
            "replace_by", "snapshot", "each date has the whole table: a row that it lacks is deleted"
        )
    elif time:
        yield yaml_line("version_at", time.name)
    if deleted := _deletion_mark(source):
        yield yaml_line("deleted", deleted.name)


def _deletion_mark(source: Profile) -> Column | None:
    return next(
        (each for each in source.columns if each.type == BOOLEAN and names.is_deletion_mark(each.name)), None
    )


def _columns(table: Table, changing: list[Column]) -> Iterator[str]:
    referring = [each.match.column for each in table.references]
    for column in table.source.columns:
        details: dict[str, object] = {"type": str(column.type)}
        if len(column.headers) > 1:
            details["from"] = column.headers[::-1]
        elif header_key(column.name) != header_key(column.headers[0]):
            details["from"] = column.headers[0]
        if column.is_optional:
            details["optional"] = True
        if column in changing:
            details["scd"] = 2
        if len(details) > 1 or column in table.key or column not in referring:
            renamed = "it seems to have been renamed" * (len(column.headers) > 1)
            remark = column.remark or (renamed if column.filled else "empty so far")
            yield yaml_line(column.name, details if len(details) > 1 else details["type"], remark)
    yield from left_out_lines(table.source.left_out)


def _references(table: Table) -> Iterator[str]:
    def line(reference: Reference) -> str:
        target = {"dimension": reference.dimension} if reference.role != reference.dimension else {}
        return yaml_line(reference.role, target | _policy(table, reference), orphan_rate(table, reference))

    if table.references:
        yield yaml_block("references", map(line, table.references))


def _policy(table: Table, reference: Reference) -> dict[str, object]:
    policy: dict[str, object] = {"key": [reference.match.column.name], "when_missing": reference.when_missing}
    # These two would otherwise leave out the rows that name no member at all.
    if reference.match.filled < table.source.count and reference.when_missing in ("queue", "discard"):
        policy["when_empty"] = "unknown"
    return policy


def _size(source: Profile) -> str:
    return f"{counted(source.count, 'row')} in {counted(len(source.found.paths), 'file')}"
