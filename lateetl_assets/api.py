"""lateetl from Python. Each call opens the warehouse and lets go of it again, as a command does."""

from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from lateetl_assets.audit.execution import Run
from lateetl_assets.errors import LateEtlError, ModelError, UsageError
from lateetl_assets.evolution.plan import Plan, plan
from lateetl_assets.inspection.checks.gate import CheckResult, gated, run_checks
from lateetl_assets.inspection.diff.difference import Diff, diff
from lateetl_assets.inspection.explain import Explanation, explain
from lateetl_assets.inspection.queue import QUEUE_COLUMNS, queue_reports
from lateetl_assets.inspection.status import Status, status
from lateetl_assets.inspection.verify import Verification, verify
from lateetl_assets.loading.results import LoadResult
from lateetl_assets.model.base import Mistake, choices
from lateetl_assets.model.clock import in_utc, utc_now
from lateetl_assets.model.declarations import Model
from lateetl_assets.model.expression import parse_query
from lateetl_assets.model.reading import MODEL_FILE, mistakes_in, read_model
from lateetl_assets.model.star import Star
from lateetl_assets.model.variables import Variables
from lateetl_assets.operations.adopt import Adoption, History, adopt
from lateetl_assets.operations.forget import forget
from lateetl_assets.operations.loader import choose_tables, load
from lateetl_assets.operations.migrate import migrate
from lateetl_assets.operations.publish import publish
from lateetl_assets.operations.replay import replay
from lateetl_assets.operations.retract import retract
from lateetl_assets.schema.earlier import EarlierState
from lateetl_assets.warehouse.opening import glance_at_warehouse, open_warehouse

if TYPE_CHECKING:
    from pandas import DataFrame


class IncompleteLoadError(LateEtlError):
    """A file was refused, a table failed or waits, or a check failed. `result` shows what was loaded."""

    def __init__(self, result: LoadResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "\n".join(self.result.faults)


class Project:
    """A model, with its landing folder and its warehouse. Get one with `from_file` or `from_dict`."""

    def __init__(self, *, star: Star) -> None:
        self.star = star

    def __repr__(self) -> str:
        return f"<Project in {self.star.folder}: {', '.join(self.star.tables)}>"

    @classmethod
    def from_file(cls, path: Path | str = MODEL_FILE) -> Self:
        """From a model file, or the lateetl.yaml in a folder."""
        return cls(star=read_model(path))

    @classmethod
    def from_dict(cls, model: Mapping[str, Any], folder: Path | str = ".") -> Self:
        """From the keys that a model file would have. Its paths are relative to `folder`."""
        try:
            declared = Model.model_validate(model, context=Variables(Path(folder)))
            return cls(star=Star.of(declared, Path(folder)))
        except ValidationError as error:
            mistakes = list(mistakes_in(error))
        except Mistake as mistake:
            mistakes = [mistake]
        lines = (f"{'.'.join(map(str, each.place)) or 'the model'}: {each}" for each in mistakes)
        raise ModelError("\n".join(lines))

    def load(
        self, *tables: str, frames: Mapping[str, object] | None = None, now: datetime | None = None
    ) -> LoadResult:
        """Load what is new into these tables, or all. `frames` are pandas or Arrow deliveries, by source."""
        self._check_sources(frames or (), tables)
        return _complete(load(self.star, tables=tables or None, frames=frames, run=_run("load", now)))

    def replay(self, *tables: str, now: datetime | None = None) -> LoadResult:
        """Put discarded and rejected rows through the model again."""
        return _complete(replay(self.star, tables=tables or None, run=_run("replay", now)))

    def plan(self, *, drop: str | Collection[str] = (), forward_only: bool = False) -> Plan:
        """What the model would do to the warehouse. `drop` has the tables and `table.column`s to lose."""
        return plan(self.star, drop=_listed(drop), forward_only=forward_only)

    def migrate(
        self, *, drop: str | Collection[str] = (), forward_only: bool = False, now: datetime | None = None
    ) -> LoadResult:
        """Carry out that plan, without loading new files."""
        run = _run("migrate", now)
        _, result = migrate(self.star, drop=_listed(drop), forward_only=forward_only, run=run)
        return _complete(result)

    def retract(
        self, *paths: Path | str, delivery: int | None = None, all: bool = False, now: datetime | None = None
    ) -> LoadResult:
        """Take back deliveries. If a path had several, give one's datafeed key as `delivery`, or `all`."""
        run = _run("retract", now)
        return _complete(retract(self.star, *map(str, paths), delivery=delivery, every=all, run=run))

    def forget(self, dimension: str, /, *key: object, now: datetime | None = None) -> LoadResult:
        """Blank the attributes of the member with this natural key for good, and keep its facts."""
        return _complete(forget(self.star, dimension, [*map(str, key)], run=_run("forget", now)))

    def adopt(
        self,
        dimension: str,
        file: Path | str | None = None,
        *,
        table: str | None = None,
        key: str | None = None,
        valid_from: str | None = None,
        valid_to: str | None = None,
        deleted: str | None = None,
        timezone: str | None = None,
        merge: bool = False,
        now: datetime | None = None,
    ) -> Adoption:
        """Take over an SCD2 table or a dbt snapshot, with its keys, before the dimension's first load."""
        history = History(Path(file) if file else None, table, key, valid_from, valid_to, deleted, timezone)
        return adopt(self.star, dimension, history, merge=merge, run=_run("adopt", now))

    def publish(
        self, *, replace: bool = False, as_of: datetime | None = None, to: Path | str | None = None
    ) -> list[str]:
        """Write the model's copies, or an earlier state. `replace` takes over another warehouse's."""
        run, path = _run("publish", None), Path(to) if to else None
        return publish(self.star, run, as_of=as_of and in_utc(as_of), to=path, takes_over=replace)

    def status(self) -> Status:
        """Where every row is. It does not wait for a load that is running."""
        with glance_at_warehouse(self.star) as warehouse:
            return status(warehouse)

    def check(self, *tables: str, now: datetime | None = None) -> list[CheckResult]:
        """Run the checks of these tables, or all."""
        with open_warehouse(self.star, read_only=True) as warehouse:
            return run_checks(warehouse, tables or None, _in_utc(now))

    def verify(self, *tables: str) -> Verification:
        """Recompute the accounting, keys and intervals of these tables, or all."""
        with open_warehouse(self.star, read_only=True) as warehouse:
            return verify(warehouse, tables or None)

    def explain(self, table: str, /, *key: object, **columns: object) -> Explanation:
        """The story of a fact or a member, named by its grain or key, or by some columns' values."""
        if key and columns:
            raise UsageError("Give the key either in order or by the names of its columns")
        with open_warehouse(self.star, read_only=True) as warehouse:
            return explain(warehouse, table, columns or key)

    def explain_file(self, table: str, path: Path | str, line: int | None = None) -> Explanation:
        """The story of the row on a line of a delivery, or of its first rows."""
        with open_warehouse(self.star, read_only=True) as warehouse:
            return explain(warehouse, table, file=str(path), line=line)

    def queue(self, table: str) -> "DataFrame":
        """Which missing keys hold how many of a table's rows, and since when."""
        from pandas import DataFrame

        with open_warehouse(self.star, read_only=True) as warehouse:
            entries = queue_reports(warehouse, [table]).get(table)
        return DataFrame(entries, columns=None if entries else QUEUE_COLUMNS)

    def diff(
        self, fact: str, since: datetime, until: datetime | None = None, *, by: str | None = None
    ) -> Diff:
        """How a fact's counts and measures moved and why, in each month or by an attribute."""
        with open_warehouse(self.star, read_only=True) as warehouse:
            return diff(warehouse, fact, in_utc(since), until and in_utc(until), by)

    def query(self, select: str, *, as_of: datetime | None = None) -> "DataFrame":
        """Run a query in DuckDB's dialect, on the star as it is or as it was. Decimals stay exact."""
        from pandas import DataFrame, array

        try:
            parsed = parse_query(select, any_function=True)
        except ValueError as error:
            raise UsageError(str(error)) from None
        with open_warehouse(self.star, read_only=True) as warehouse:
            if as_of:
                parsed = EarlierState.at(warehouse, in_utc(as_of)).reading(parsed)
            rows = warehouse.engine.rows(parsed)
            names = [*warehouse.engine.column_types(parsed)]
        # Left to itself, pandas makes floats of whole numbers with gaps, and long keys lose digits.
        untyped = DataFrame(rows, columns=names, dtype=object)
        return DataFrame({name: array(untyped[name].to_numpy()) for name in names})

    def _check_sources(self, names: Collection[str], tables: Collection[str]) -> None:
        """A frame that no table reads would be dropped without a word."""
        chosen = choose_tables(self.star, tables or None)
        sources = dict.fromkeys(feed.source_name for table in chosen for feed in table.feeds)
        for name in names:
            if name not in sources:
                raise UsageError(f"{name!r} is not a source of the tables to load. {choices(name, sources)}")


def _run(operation: str, now: datetime | None) -> Run:
    return gated(Run(operation, now=_in_utc(now)))


def _in_utc(now: datetime | None) -> datetime:
    return in_utc(now) if now else utc_now()


def _listed(names: str | Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _complete(result: LoadResult) -> LoadResult:
    if not result.ok:
        raise IncompleteLoadError(result)
    return result
