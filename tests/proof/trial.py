"""Plays histories through the loader and the reference, and cuts a failure down to a few rows."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb
import yaml

from lateetl_assets.audit.execution import Run
from lateetl_assets.inspection.verify import verify
from lateetl_assets.operations.loader import load
from lateetl_assets.warehouse.duckdb.engine import DuckDBEngine
from lateetl_assets.warehouse.opening import open_warehouse
from tests.project import Project
from tests.proof.deliveries import as_csv, contents
from tests.proof.observed import Observed
from tests.proof.reference.inbox import grouped
from tests.proof.reference.warehouse import Reference

# The loads take turns at counting as large, with many and with few rows left over, and as small.
MANY_ROWS = (1, 30, DuckDBEngine.many_rows)


@dataclass(frozen=True)
class Difference:
    load: int
    view: str
    text: str

    @property
    def history(self):
        found = re.search(r"h(\d+)-", self.text)
        return found and int(found[1])


def differences(draft, loads, histories):
    """How the warehouse differs from the reference after the first load that leaves them apart."""
    files, landing, reference = contents(draft, loads, histories), {}, Reference(draft.model)
    with TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.model(yaml.safe_dump(draft.model, sort_keys=False))
        star = project.star
        for number, each in enumerate(loads):
            for file in each.files:
                landing[file.path] = files[file]
                project.deliver(file.path, as_csv(draft.sources[file.source], files[file]))
            tables = None if each.with_facts else star.dimensions
            with patch.object(DuckDBEngine, "many_rows", MANY_ROWS[number % len(MANY_ROWS)]):
                result = load(star, tables=tables, run=Run(now=each.now))
            expected = reference.load(landing, each.now, with_facts=each.with_facts)
            if found := [
                Difference(number, *pair) for pair in _compare(project, result, reference, expected)
            ]:
                return found
        with open_warehouse(star, read_only=True) as warehouse:
            return [Difference(number, "verify", str(each)) for each in verify(warehouse).findings]


def _compare(project, result, reference, expected):
    if not result.ok:
        yield from (
            (name, f"{each.cause} {each.refusals}") for name, each in result.tables.items() if not each.ok
        )
        return
    with duckdb.connect(project.folder / "warehouse.duckdb", read_only=True) as connection:
        observed = Observed(connection, reference)
        observed.follow_every_key()
        for view, wanted in expected.items():
            if view.startswith("counts_"):
                # A state that no row has been in has no total.
                found = [dict.fromkeys(wanted[0], 0) | result.tables[view.removeprefix("counts_")].totals]
            else:
                found = observed.rows(view)
            yield from ((view, text) for text in _unmatched(wanted, found))


def _unmatched(wanted, found):
    """Pairs each wanted row with a found one that agrees with it in every column that it names."""
    left = grouped(found, _subject)
    for subject, rows in grouped(wanted, _subject).items():
        candidates, missing = left.pop(subject, []), []
        for row in sorted(rows, key=len, reverse=True):
            if match := next((each for each in candidates if _agrees(each, row)), None):
                candidates.remove(match)
            else:
                missing.append(row)
        if missing or candidates:
            yield _describe(missing, candidates, {name: None for row in rows for name in row})
    for rows in left.values():
        yield _describe([], rows, rows[0])


def _agrees(found, wanted):
    return all(name in found and found[name] == value for name, value in wanted.items())


def _subject(row):
    return row.get("member") or row.get("id") or row.get("order")


def _describe(missing, extra, columns):
    labelled = [("wanted", row) for row in missing] + [("found ", row) for row in extra]
    if missing and extra:
        same = [name for name in columns if len({repr(row.get(name)) for _, row in labelled}) == 1]
        columns = [name for name in columns if name not in same or name in ("member", "id", "order")]
    text = "\n".join(
        f"{label} { ({name: row[name] for name in columns if name in row}) }" for label, row in labelled
    )
    shortened = re.sub(r"datetime.datetime\((\d+), (\d+), (\d+)(?:, 0, 0)?(.*?)\)", r"\1-\2-\3\4", text)
    return shortened.replace("'", "")


def smallest(draft, loads, histories, found):
    """Every way to shorten the history is tried in one go, as the histories of a new trial."""
    view, loads = found[0].view, loads[: found[0].load + 1]
    histories = [[pair for pair in history if pair[0].load < len(loads)] for history in histories]
    shared = [pair for pair in histories[0] if pair[0].source in draft.shared]
    histories = [[pair for pair in history if pair not in shared] for history in histories]
    best, candidates = None, histories
    if named := [histories[each.history] for each in found if each.view == view and each.history is not None]:
        best = min(named, key=len)
        candidates = list(_shorter(draft.random, best))
    while candidates and (failing := _culprit(draft, loads, shared, candidates, view)) is not None:
        best, candidates = failing, list(_shorter(draft.random, failing))
    return loads, [shared + best] if best is not None else [shared, *histories]


def _culprit(draft, loads, shared, histories, view):
    found = [each for each in differences(draft, loads, [shared, *histories]) if each.view == view]
    if named := [histories[each.history - 1] for each in found if each.history]:
        return min(named, key=len)
    if not found or len(histories) < 2:
        return histories[0] if found and histories else None
    # A count that is wrong names no history.
    histories = sorted(histories, key=len)
    halves = histories[: len(histories) // 2], histories[len(histories) // 2 :]
    return _culprit(draft, loads, shared, halves[0], view) or _culprit(draft, loads, shared, halves[1], view)


def _shorter(random, history):
    yield from (history[:at] + history[at + 1 :] for at in range(len(history)))
    for _ in range(80 if len(history) > 2 else 0):
        kept = sorted(random.sample(range(len(history)), random.randint(1, len(history) - 1)))
        yield [history[at] for at in kept]


def story(draft, loads, histories):
    """The model, the files and the differences, to be played again by hand."""
    lines = [yaml.safe_dump(draft.model, sort_keys=False, default_flow_style=None, width=200)]
    files = contents(draft, loads, histories)
    for each in loads:
        for file in each.files:
            if files[file] or (file.earlier and files[file.earlier]):
                lines.append(f"{file.path}:\n{as_csv(draft.sources[file.source], files[file])}".strip())
        lines.append(f"$ load {'' if each.with_facts else 'the dimensions '}--now '{each.now}'")
    lines += [
        f"{each.view}, load {each.load + 1}:\n{each.text}"
        for each in differences(draft, loads, histories)[:5]
    ]
    return "\n".join(lines)
