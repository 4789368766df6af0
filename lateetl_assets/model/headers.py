"""What a fact's lines take from their parent."""

from lateetl_assets.model.base import Mistake, choices
from lateetl_assets.model.column import FactColumn
from lateetl_assets.model.declarations import Fact, Parent
from lateetl_assets.model.rules import declared
from lateetl_assets.model.tables import FactTable
from lateetl_assets.model.types import BOOLEAN, TEXT, TIMESTAMP


def header_fact(parent: Parent, lines: Fact, columns: dict[str, FactColumn]) -> Fact:
    """A source of headers is loaded as a fact of its own, so its rows are accounted for like any others."""
    grain = parent.grain or parent.key
    _check_key_length(parent, grain)
    own = {
        name: FactColumn(type=columns[line_name].type if line_name in columns else TEXT)
        for name, line_name in zip(grain, parent.key, strict=True)
    }
    for name in parent.inherit:
        column = declared(name, columns, "column or reference key", "inherit")
        own[name] = column.model_copy(
            update={"allocate": None, "codeset": None, "type": TEXT if column.codeset else column.type}
        )
    for implied, column_type in ((parent.version_at, TIMESTAMP), (parent.deleted, BOOLEAN)):
        if implied:
            own.setdefault(implied, FactColumn(type=column_type))
    return Fact(
        source=parent.source,
        grain=grain,
        event_at=lines.event_at if lines.event_at in parent.inherit else None,
        version_at=(parent.version_at,) if parent.version_at else (),
        deleted=parent.deleted,
        columns=own,
        profile=lines.profile,
    )


def inheriting(lines: Fact, parent: Parent, header: FactTable) -> Fact:
    """The lines' declaration with the parent fact's date and references written into it.

    Its `parent.inherit` then lists just the columns whose values come from the header.
    """
    theirs = header.declared
    if header.values or not theirs.grain or len(header.grain) > len(theirs.grain):
        raise Mistake("a parent fact needs a grain that identifies it, one source and no values", "fact")
    _check_key_length(parent, theirs.grain)
    single = {name: each for name, each in theirs.references.items() if each.key and not each.fallback}
    valid = [*theirs.columns, *single, *theirs.dates]
    for name in parent.inherit:
        if name not in valid:
            raise Mistake(f"{header.name} has no {name!r} to inherit. {choices(name, valid)}", "inherit")
    wanted = parent.inherit or [name for name in single if name not in lines.references]
    references = {name: single[name].model_copy(update={"carry": {}}) for name in wanted if name in single}
    dates = {name: theirs.dates[name] for name in wanted if name in theirs.dates}
    event_at = lines.event_at or theirs.event_at

    times = [
        None if lines.event_at else event_at,
        *dates.values(),
        *(each.as_of for each in references.values()),
    ]
    shown = [name for name in (*times, *wanted) if name is not None and name in theirs.columns]
    keys = [name for reference in references.values() for name in reference.key]
    inherited = tuple(name for name in dict.fromkeys([*shown, *keys]) if name not in parent.key)
    return lines.model_copy(
        update={
            "columns": {name: FactColumn(type=theirs.columns[name].type) for name in shown} | lines.columns,
            "references": references | lines.references,
            "dates": dates | lines.dates,
            "event_at": event_at,
            "parent": parent.model_copy(update={"inherit": inherited}),
        }
    )


def _check_key_length(parent: Parent, grain: tuple[str, ...]) -> None:
    if len(parent.key) != len(grain):
        raise Mistake(
            f"the key has {len(parent.key)} columns, but the header's is [{', '.join(grain)}]", "key"
        )
