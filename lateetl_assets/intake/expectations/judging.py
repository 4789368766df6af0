"""One expectation on a feed's deliveries: which rows fail it, and whether each delivery passes."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from lateetl_assets.audit.expectations import Outcome
from lateetl_assets.errors import ModelError
from lateetl_assets.intake.expectations.arguments import typed_arguments
from lateetl_assets.intake.expectations.chunks import Chunk, Chunker
from lateetl_assets.intake.expectations.scope import VALUE_COLUMNS, Scope, columns_seen, subjects
from lateetl_assets.intake.expectations.validator import Validator, Verdict, build
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.model.feed import Feed
from lateetl_assets.model.quality import Expectation
from lateetl_assets.warehouse.sql import Sql, sql

_LINES_KEPT = 10


@dataclass
class _Tally:
    """What the chunks of one delivery have shown so far."""

    checked: int = 0
    considered: int = 0
    unexpected: int = 0
    lines: list[int] = field(default_factory=list)
    has_failed_whole: bool = False
    observed: float | None = None
    error: str | None = None


class Judge:
    def __init__(self, expectation: Expectation, feed: Feed) -> None:
        self.expectation, self.scope = expectation, Scope.of(expectation)
        self._columns, self._has_values = columns_seen(expectation, feed), feed.values is not None
        try:
            self._arguments = typed_arguments(expectation, self._columns, feed.timezone)
            self._built = build(str(expectation.type), self._arguments)
        except (ValueError, TypeError) as error:
            raise ModelError(f"{expectation.type} cannot be used: {' '.join(str(error).split())}") from None
        self._mostly = getattr(self._built, "mostly", 1)

    def judge(
        self,
        space: Workspace,
        validator: Validator,
        rows: Sql,
        sizes: Mapping[int, int],
        on_failing: Callable[[pd.DataFrame], None],
    ) -> list[Outcome]:
        """`on_failing` is given the positions of the rows that fail, a chunk at a time."""
        tallies = {key: _Tally() for key in sizes}
        for chunk in self._chunks(Chunker(space, self._seen(rows), self._columns), sizes):
            for part, verdict in self._verdicts(validator, chunk):
                failing = _failing(part, verdict)
                on_failing(failing)
                _count(part, verdict, failing, tallies)
        return [self._outcome(key, tally) for key, tally in tallies.items()]

    def _seen(self, rows: Sql) -> Sql:
        """A line of wide values is staged once for each, but to its other columns it is one row."""
        columns = [*dict.fromkeys(column.name for column in self._columns.values())]
        is_repeated = self._has_values and set(VALUE_COLUMNS.values()).isdisjoint(self._columns.values())
        select = "SELECT DISTINCT" if is_repeated else "SELECT"
        return sql(f"{select} datafeed_key, _line, $column FROM $rows AS staged", column=columns, rows=rows)

    def _chunks(self, chunker: Chunker, sizes: Mapping[int, int]) -> Iterator[Chunk]:
        compared = subjects(self.expectation)
        yield from chunker.chunks(self.scope, compared, sizes)
        # An empty delivery has no values to judge, but it has a shape, such as too few rows.
        yield from (chunker.empty(key) for key, size in sizes.items() if not size and not compared)

    def _verdicts(self, validator: Validator, chunk: Chunk) -> Iterator[tuple[Chunk, Verdict]]:
        """Small deliveries share a chunk, unless it takes each one's own figures to say which passed."""
        is_shared = len(chunk.datafeed_keys) > 1
        if not is_shared or self._mostly == 1:
            verdict = validator.validate(self._built, chunk.values)
            if not (is_shared and verdict.error):
                yield chunk, verdict
                return
        for part in chunk.by_delivery():
            yield part, validator.validate(self._built, part.values)

    def _outcome(self, datafeed_key: int, tally: _Tally) -> Outcome:
        expected = max(tally.considered - tally.unexpected, 0)
        is_mostly_met = not tally.unexpected or expected / (expected + tally.unexpected) >= self._mostly
        return Outcome(
            datafeed_key,
            check_name=str(self.expectation.name),
            expectation=str(self.expectation.type),
            kwargs=json.dumps(self._arguments, sort_keys=True, ensure_ascii=False, default=str),
            when_failed=self.expectation.when_failed,
            success=is_mostly_met and not tally.has_failed_whole,
            rows_checked=tally.checked,
            rows_unexpected=tally.unexpected,
            first_lines=", ".join(map(str, tally.lines)),
            observed=tally.observed,
            error=tally.error,
        )


def _failing(chunk: Chunk, verdict: Verdict) -> pd.DataFrame:
    """Where no single row is to blame, all are."""
    if verdict.unexpected is None:
        return chunk.positions.head(0) if verdict.success else chunk.positions
    return chunk.positions.loc[verdict.unexpected]


def _count(chunk: Chunk, verdict: Verdict, failing: pd.DataFrame, tallies: Mapping[int, _Tally]) -> None:
    sizes = chunk.positions["datafeed_key"].value_counts()
    for key in chunk.datafeed_keys:
        tally, size = tallies[key], int(sizes.get(key, 0))
        tally.checked += size
        tally.considered += verdict.considered
        tally.has_failed_whole |= verdict.unexpected is None and not verdict.success
        tally.observed, tally.error = verdict.observed, tally.error or verdict.error
    for key, lines in failing.groupby("datafeed_key")["_line"]:
        tally = tallies[key]
        tally.unexpected += len(lines)
        if verdict.unexpected is not None:
            tally.lines = sorted({*tally.lines, *lines.nsmallest(_LINES_KEPT).tolist()})[:_LINES_KEPT]
