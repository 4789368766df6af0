"""What a load reports."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Refusal:
    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path} was refused: {self.reason}"


@dataclass
class TableResult:
    name: str
    # `waiting`: a table that it looks things up in has a refused file or a failed load.
    status: Literal["loaded", "unchanged", "waiting", "failed"] = "unchanged"
    # Why it waits, or why it failed.
    cause: str | None = None
    # Whether the tables that look things up in this one now have work to do.
    changed: bool = False
    paths: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What this execution did: rows_received, rows_rejected, rows_written, members_inferred.
    counts: dict[str, int] = field(default_factory=dict)
    totals_before: dict[str, int] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)

    def followed_by(self, later: "TableResult") -> "TableResult":
        """What two executions did together."""
        return replace(
            later if later.status == "loaded" else self,
            paths=self.paths + later.paths,
            warnings=list(dict.fromkeys(self.warnings + later.warnings)),
            counts=dict(Counter(self.counts) + Counter(later.counts)),
        )

    @property
    def ok(self) -> bool:
        return self.status in ("loaded", "unchanged") and not self.refusals

    @property
    def faults(self) -> list[str]:
        faults = [f"{self.name}: {refusal}" for refusal in self.refusals]
        if self.status == "waiting":
            faults.append(f"{self.name} waits, because {self.cause}")
        elif self.status == "failed":
            faults.append(f"{self.name} failed: {self.cause}")
        return faults


@dataclass
class LoadResult:
    run_id: str
    tables: dict[str, TableResult] = field(default_factory=dict)
    # Why cleaning up or publishing failed, after the tables had committed. It has been logged too.
    failure: str | None = None
    # Of the checks that the model makes errors. They hold back publishing.
    failed_checks: list[str] = field(default_factory=list)
    # The copies that were written, as the model names them.
    published: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.failure or self.failed_checks) and all(table.ok for table in self.tables.values())

    @property
    def faults(self) -> list[str]:
        """Why it is not `ok`."""
        of_tables = [fault for table in self.tables.values() for fault in table.faults]
        return [*of_tables, *self.failed_checks, *filter(None, [self.failure])]
