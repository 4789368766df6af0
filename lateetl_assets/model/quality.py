"""What the model says about the quality of rows: expectations, and the thresholds of checks."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from lateetl_assets.model.base import Declaration, Duration, Mistake, TableName, choices
from lateetl_assets.model.column import Column
from lateetl_assets.model.variables import WithPlaces

Severity = Literal["warn", "error"]
WhenFailed = Literal["flag", "reject", "refuse"]
IndicatorName = Literal[
    "is_out_of_bounds",
    "has_missing_value",
    "is_adjusted",
    "is_allocated",
    "has_unknown_member",
    "has_inferred_member",
    "was_queued",
    "was_rekeyed",
    "has_defaulted_date",
    "failed_expectation",
]


def _fraction(value: object) -> float:
    """
    >>> _fraction("2.5%"), _fraction("0.1")
    (0.025, 0.1)
    """
    spelled = str(value).strip()
    try:
        rate = float(spelled.removesuffix("%")) / (100 if spelled.endswith("%") else 1)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise ValueError(f"{value!r} is not a rate. Write it like 5% or 0.05")
    return rate


Rate = Annotated[float, BeforeValidator(_fraction), WithJsonSchema({"type": ["string", "number"]})]


class Expectation(WithPlaces):
    """A Great Expectations expectation, or the JSON file of a suite of them."""

    PLACES = ("suite",)

    type: str | None = None
    kwargs: dict[str, Any] = Field(default_factory=dict)
    suite: Path | None = None
    name: TableName | None = None
    when_failed: WhenFailed = "flag"
    severity: Severity = "warn"

    @model_validator(mode="after")
    def _is_one_or_a_suite(self) -> Self:
        if (self.type is None) == (self.suite is None):
            raise Mistake("give either type, such as expect_column_values_to_be_between, or suite")
        if self.suite and self.kwargs:
            raise Mistake("a suite's arguments are in its file", "kwargs")
        return self


def by_check_name(expectations: Iterable[Expectation]) -> dict[str, Expectation]:
    """
    >>> unique = Expectation(type="expect_column_values_to_be_unique", kwargs={"column": "Order No"})
    >>> [*by_check_name([unique, unique, Expectation(suite=Path("suites/sales.json"))])]
    ['expect_Order_No_values_to_be_unique', 'expect_Order_No_values_to_be_unique_2', 'expect_sales']
    """
    named: dict[str, Expectation] = {}
    for each in expectations:
        column = each.kwargs.get("column", "column")
        subject = each.suite.stem if each.suite else str(each.type).replace("_column_", f"_{column}_", 1)
        stem = check_name(f"expect_{(each.name or subject).removeprefix('expect_')}")
        names = (stem if turn == 1 else f"{stem}_{turn}" for turn in count(1))
        named[next(name for name in names if name not in named)] = each
    return named


def check_name(words: str) -> str:
    """Dagster takes only letters, digits and _."""
    return re.sub(r"\W+", "_", words, flags=re.ASCII)


class Limit(Declaration):
    """How much a check's failure matters. With `off`, there is no such check."""

    severity: Severity | Literal["off"] = "warn"

    @property
    def is_gate(self) -> bool:
        """Only if the model says so. The default errors fail a load anyway, or would cost it a scan."""
        return self.severity == "error" and "severity" in self.model_fields_set


class Invariant(Limit):
    severity: Severity | Literal["off"] = "error"


class RowLimit(Limit):
    max_rows: int = Field(0, ge=0)


class RejectLimit(Limit):
    max_rate: Rate = 0


class RateLimit(Limit):
    max_rate: Rate = 0.05


class MemberLimit(RateLimit):
    # The highest rate for each reference that needs its own.
    references: dict[str, Rate] = Field(default_factory=dict)


class AgeLimit(Limit):
    max_age: Duration = timedelta(days=7)


class QueueLimit(AgeLimit, RateLimit):
    max_rows: int | None = Field(None, ge=0)


class IndicatorLimit(Limit):
    max_rates: dict[IndicatorName, Rate] = Field(default_factory=dict)

    @property
    def limits(self) -> dict[IndicatorName, float]:
        """The other indicators say how a row was handled, or have a check of their own."""
        return {"is_out_of_bounds": 0.01, "has_missing_value": 0.05, **self.max_rates}


class Checks(Declaration):
    """The thresholds of a table's checks."""

    unknown_members: MemberLimit = Field(default_factory=MemberLimit)
    inferred_members: MemberLimit = Field(default_factory=MemberLimit)
    overdue_members: AgeLimit = Field(default_factory=AgeLimit)
    queue: QueueLimit = Field(default_factory=QueueLimit)
    indicators: IndicatorLimit = Field(default_factory=IndicatorLimit)
    rejects: RejectLimit = Field(default_factory=RejectLimit)
    discards: RateLimit = Field(default_factory=RateLimit)
    conflicts: RowLimit = Field(default_factory=RowLimit)
    held_back: RowLimit = Field(default_factory=RowLimit)
    circles: Limit = Field(default_factory=Limit)
    freshness: Limit = Field(default_factory=Limit)
    last_load: Invariant = Field(default_factory=Invariant)
    refused_files: Invariant = Field(default_factory=Invariant)
    intervals: Invariant = Field(default_factory=Invariant)
    accounting: Invariant = Field(default_factory=Invariant)


def check_quality_keys(
    columns: Mapping[str, Column], references: Collection[str], profile: Path | None, checks: Checks
) -> None:
    """Refuse learned bounds that have nothing to learn from, and limits for references that are not there."""
    for name, column in columns.items():
        place, kind = ("columns", name, "bounds"), column.type
        if column.bounds == "profile" and profile is None:
            raise Mistake("give the table a profile: a file of example data to take the bounds from", *place)
        if column.bounds == "profile" and not (kind.is_number or kind.is_time):
            raise Mistake(f"a profile gives bounds to numbers and times, and this is {kind}", *place)
        if column.bounds == "norms" and not kind.is_number:
            raise Mistake(f"norms give bounds to numbers, and this is {kind}", *place)
    for key in ("unknown_members", "inferred_members"):
        for name in getattr(checks, key).references:
            if name not in references:
                message = f"{name!r} is not a declared reference. {choices(name, references)}"
                raise Mistake(message, "checks", key, "references", name)
