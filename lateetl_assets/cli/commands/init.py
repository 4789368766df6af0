import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lateetl_assets.cli.options import model_option
from lateetl_assets.cli.output import say, warn
from lateetl_assets.errors import UsageError

if TYPE_CHECKING:
    from lateetl_assets.drafting.outline import Outline
    from lateetl_assets.model.reference import WhenMissing

# By whether the member is expected later, and whether the row has value without it.
_POLICIES: dict[tuple[bool, bool], "WhenMissing"] = {
    (True, True): "infer",
    (True, False): "queue",
    (False, True): "unknown",
    (False, False): "discard",
}


@click.command()
@model_option
@click.option(
    "--from",
    "origin",
    metavar="FOLDER|URL",
    help="Draft the model from a database, or from a folder, which becomes its landing folder.",
)
@click.option(
    "--ask/--no-ask", default=None, help="Ask for each policy. The default is to ask on a terminal."
)
@click.option("--encoding", default="cp1252", show_default=True, help="Of the files that are not Unicode.")
def init(model: Path, origin: str | None, ask: bool | None, encoding: str) -> None:
    """Start a project: a model and its Dagster files. Nothing is overwritten."""
    from lateetl_assets.cli.scaffold import project_files, write_new
    from lateetl_assets.drafting.starter import starter_model
    from lateetl_assets.model.reading import MODEL_FILE

    model = model / MODEL_FILE if model.is_dir() or not model.suffix else model
    if origin == "":
        raise UsageError("--from is empty. If it is a variable, set that in your shell")
    if origin and model.exists():
        raise UsageError(f"{model} exists already. Move it away, or name another with --model")
    if not origin:
        text = starter_model()
    elif "://" in origin:
        text = _draft_from_database(origin, model)
    else:
        click.Path(exists=True, file_okay=False)(origin)
        text = _draft(Path(origin), model, encoding, sys.stdin.isatty() if ask is None else ask)
    for name, content in {model.name: text, **project_files(model)}.items():
        path = model.parent / name
        say(f"Wrote {path}" if write_new(path, content) else f"Kept {path}, which exists already")
    say(f"Next: check {model}, then run `lateetl load` or `dagster dev`.")


def _draft_from_database(url: str, model: Path) -> str:
    from lateetl_assets.drafting.database.draft import VARIABLE, draft_from_database

    drafted = draft_from_database(url, model.parent)
    _tell_of_tables(drafted.star.dimensions.values(), drafted.star.facts.values())
    say("A table that loses rows is refused until its source's `when_gone` says what that means.")
    if drafted.needs_variable:
        warn(f"The url may hold a secret, so it is not written down. Set {VARIABLE} to it, here or in .env")
    return drafted.text


def _draft(folder: Path, model: Path, encoding: str, ask: bool) -> str:
    from lateetl_assets.drafting.draft import draft
    from lateetl_assets.drafting.events import draft_from_events

    try:
        "a".encode(encoding)
    except LookupError:
        raise UsageError(f"{encoding!r} is not an encoding. Write it like cp1252 or shift_jis") from None
    folder, home = folder.resolve(), model.parent.resolve()
    landing = os.path.relpath(folder, home) if folder.is_relative_to(home.parent) else str(folder)
    if of_events := draft_from_events(folder, landing):
        for warning in of_events.warnings:
            warn(warning)
        _tell_of_tables(of_events.star.dimensions.values(), of_events.star.facts.values())
        return of_events.text
    drafted = draft(folder, landing, encoding, _ask_for_policies if ask else _tell_of_default)
    for warning in drafted.warnings:
        warn(warning)
    dimensions, facts = drafted.outline.dimensions.values(), drafted.outline.facts.values()
    _tell_of_tables((each.name for each in dimensions), (each.name for each in facts))
    if whole := [table.name for table in drafted.outline.tables if table.is_snapshot]:
        say(f"Taken for whole tables, so a row that the next file lacks is removed: {', '.join(whole)}")
    return drafted.text


def _tell_of_tables(dimensions: Iterable[str], facts: Iterable[str]) -> None:
    for kind, names in (("Dimensions", dimensions), ("Facts", facts)):
        say(f"{kind}: {', '.join(names) or 'none'}")


def _tell_of_default(outline: "Outline") -> None:
    from lateetl_assets.drafting.writing import orphan_rate

    references = [(table, reference) for table in outline.tables for reference in table.references]
    for table, reference in references:
        say(f"{table.name}.{reference.role}: {orphan_rate(table, reference)}")
    if references:
        say("No questions were asked, so each reference has `when_missing: infer`.")


def _ask_for_policies(outline: "Outline") -> None:
    from lateetl_assets.drafting.writing import orphan_rate

    is_expected: dict[str, bool] = {}
    for table in outline.tables:
        for reference in table.references:
            dimension = reference.dimension
            say()
            say(f"{table.name}.{reference.role}: {orphan_rate(table, reference)}")
            if dimension not in is_expected:
                is_expected[dimension] = click.confirm(f"  Is a missing {dimension} expected later?", True)
            has_value = click.confirm(f"  Is a row of {table.name} useful with no {reference.role}?", True)
            reference.when_missing = _POLICIES[is_expected[dimension], has_value]
            say(f"  when_missing: {reference.when_missing}")
