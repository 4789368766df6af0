"""Staged rows go through their feed's expectations, and come out flagged, rejected or refused."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lateetl_assets.audit.expectations import Outcome
from lateetl_assets.audit.indicators import Indicator
from lateetl_assets.errors import ModelError
from lateetl_assets.intake.batch import key_list
from lateetl_assets.intake.contract import Staged
from lateetl_assets.intake.expectations.judging import Judge
from lateetl_assets.intake.expectations.scope import Scope
from lateetl_assets.intake.expectations.suites import reason_of
from lateetl_assets.intake.expectations.validator import Validator
from lateetl_assets.intake.workspace import Workspace, file_name
from lateetl_assets.model.feed import Feed
from lateetl_assets.warehouse.relations import where
from lateetl_assets.warehouse.sql import Sql, sql, template

# An expectation about a whole delivery holds its own columns of all that delivery's rows in memory.
MAX_WHOLE_ROWS = 10_000_000

_FAILURES = pa.schema({"datafeed_key": pa.int64(), "_line": pa.int64(), "reason": pa.string()})


def screen(
    space: Workspace, feed: Feed, staged: Staged, deliveries: Collection[int], partly: Collection[int] = ()
) -> tuple[Staged, list[Outcome]]:
    """Of the deliveries in `partly` only some rows are staged, so only rules about one row apply to them."""
    if staged.rows is None:
        return staged, []
    if not staged.is_local:
        raise ModelError("expectations run on this machine, so they cannot check a table that Trino reads")
    judges, validator = [Judge(each, feed) for each in feed.expectations], Validator()
    good = _judged_rows(staged.rows, feed)
    counted = sql("SELECT datafeed_key, count(*) FROM $good AS good GROUP BY datafeed_key", good=good)
    sizes = {key: 0 for key in deliveries if key not in staged.refusals} | dict(space.rows(counted))
    refusals = _too_large(judges, {key: size for key, size in sizes.items() if key not in partly})
    outcomes: list[Outcome] = []
    with pq.ParquetWriter(failures := space.new_file(".parquet"), _FAILURES) as writer:
        for judge in judges:
            left_out = {*refusals} if judge.scope is Scope.ROW else {*refusals, *partly}
            if own := {key: size for key, size in sizes.items() if key not in left_out}:
                note = partial(_note_failures, writer, judge)
                outcomes += judge.judge(space, validator, _without(good, left_out), own, note)
    # Reversed, so that a delivery is refused for the first expectation that it fails.
    refusals |= {each.datafeed_key: _refusal(each) for each in reversed(outcomes) if _refuses(each)}
    rows = space.view(_marked(_without(staged.rows, refusals), failures, feed))
    kept = sql("SELECT * FROM $rows", rows=rows) if sizes.keys() - refusals else None
    return replace(staged, rows=kept, refusals=staged.refusals | refusals), outcomes


def _judged_rows(rows: Sql, feed: Feed) -> Sql:
    """A deletion is left out too, because it has no values, only a key."""
    is_good = "_rejection IS NULL AND NOT _is_filtered AND NOT coalesce($is_deletion, false)"
    return where(rows, is_good, is_deletion=feed.deleted)


def _too_large(judges: Sequence[Judge], sizes: Mapping[int, int]) -> dict[int, str]:
    return {
        key: f"{judge.expectation.type} takes up to {MAX_WHOLE_ROWS:,} rows, and it has {size:,}. Split it"
        for judge in judges
        for key, size in sizes.items()
        if judge.scope is Scope.DELIVERY and size > MAX_WHOLE_ROWS
    }


def _note_failures(writer: pq.ParquetWriter, judge: Judge, positions: pd.DataFrame) -> None:
    """A row that is only to be flagged has no reason."""
    reason = reason_of(judge.expectation) if judge.expectation.when_failed == "reject" else None
    if len(positions):
        reasons = pa.repeat(pa.scalar(reason, pa.string()), len(positions))
        writer.write_table(
            pa.table([positions["datafeed_key"], positions["_line"], reasons], _FAILURES.names)
        )


def _refuses(outcome: Outcome) -> bool:
    return outcome.when_failed == "refuse" and not outcome.success


def _refusal(outcome: Outcome) -> str:
    return f"{outcome}. Mend the file, or the expectation"


def _without(rows: Sql, datafeed_keys: Collection[int]) -> Sql:
    if not datafeed_keys:
        return rows
    return where(rows, "datafeed_key NOT IN (SELECT unnest($keys))", keys=key_list(datafeed_keys))


def _marked(rows: Sql, failures: Path, feed: Feed) -> Sql:
    marked = template(
        "intake/expect_marks", rows=rows, failures=file_name(failures), flag=int(Indicator.failed_expectation)
    )
    return template("intake/expect_one_reject", rows=marked) if feed.values else marked
