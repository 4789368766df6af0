"""Draws the loads, the files that land before each, and the rows that each history puts in them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tests.proof.models import DAYS

# The columns that make history change more often than the rest, with these chances.
RESTLESS = {"id": 0.35, "since": 0.7, "type2": 0.7, "version": 0.4}


@dataclass(frozen=True)
class File:
    load: int
    path: str
    # An earlier file that this one copies under a new name, or changes under the same.
    earlier: "File | None" = None

    @property
    def source(self):
        return self.path.split("/")[0]


@dataclass(frozen=True)
class Load:
    now: datetime
    with_facts: bool
    files: list


def draw_loads(draft, count):
    """Loads run among the days that rows are dated, so that a defaulted date falls between real ones."""
    random, loads, latest = draft.random, [], {}
    for number in range(count):
        paths = [f"{source}/daily_{DAYS[number]:%Y-%m-%d}.csv" for source in draft.busy]
        files = {path: File(number, path) for path in paths}
        for source in draft.sources:
            for _ in range(random.choice([0, 1, 1, 1, 2])):
                file = _draw_file(
                    random, number, source, [each for each in latest.values() if each.source == source]
                )
                if file.earlier or file.path not in latest:
                    files[file.path] = file
        latest |= files
        now = DAYS[1] + timedelta(days=number, hours=12)
        loads.append(Load(now, number == count - 1 or draft.maybe(0.85), list(files.values())))
    return loads


def _draw_file(random, load, source, earlier):
    path = f"{source}/{random.choice('abcdefgh')}_{random.choice(DAYS):%Y-%m-%d}.csv"
    kind = random.choice(["new"] * 5 + ["changed"] * 3 + ["copy"]) if earlier else "new"
    if kind == "new" or any(each.path == path for each in earlier):
        return File(load, path)
    old = random.choice(earlier)
    return File(load, old.path if kind == "changed" else path, old)


def draw_history(draft, loads, *, is_first):
    """A list of (file, row). Most rows repeat an earlier one with a change or two, as real ones do."""
    history = []
    for file in (file for load in loads for file in load.files):
        if is_first or file.source not in draft.shared:
            history += [(file, row) for row in _draw_rows(draft, file, history)]
    return history


def _draw_rows(draft, file, history):
    random, pools = draft.random, draft.sources[file.source]
    rows = [row for each, row in history if each == file.earlier]
    if file.earlier and file.earlier.path != file.path:
        return rows
    rows = [row for row in rows if draft.maybe(0.7)]
    seen = [row for each, row in history if each.source == file.source]
    for _ in range(random.choice([0, 1, 1, 2] if file.earlier else [0, 1, 2, 2, 3, 4])):
        is_fresh = not seen or draft.maybe(0.25)
        row = {} if is_fresh else dict(random.choice(seen))
        changing = pools if is_fresh else random.sample(list(pools), random.choice([0, 1, 1, 2, 2, 3]))
        changing = [*changing, *(name for name in RESTLESS if name in pools and draft.maybe(RESTLESS[name]))]
        row |= {name: random.choice(pools[name]) for name in changing}
        rows.insert(random.randint(0, len(rows)), row)
        seen.append(row)
    return rows


def numbered(row, number):
    return {
        name: value.replace("#", f"h{number}-") if isinstance(value, str) else value
        for name, value in row.items()
    }


def contents(draft, loads, histories):
    """Each file's rows. A snapshot has one row of no history, because an empty one would be refused."""
    files = {file: [] for load in loads for file in load.files}
    for number, history in enumerate(histories):
        for file, row in history:
            files[file].append(numbered(row, number))
    for file, rows in files.items():
        if file.source in draft.snapshots:
            rows.append(numbered({name: pool[0] for name, pool in draft.sources[file.source].items()}, "x"))
    return files


def as_csv(columns, rows):
    cells = ([_cell(row[name]) for name in columns] for row in rows)
    return "".join(",".join(line) + "\n" for line in (columns, *cells))


def _cell(value):
    return "" if value is None else str(value).removesuffix(" 00:00:00")
