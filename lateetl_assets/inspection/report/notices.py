"""What the report's top says of a table. A check decides what a matter weighs, never whether it shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from lateetl_assets.inspection.missing import sources_of
from lateetl_assets.inspection.report.detail import Detail
from lateetl_assets.inspection.report.held import Held
from lateetl_assets.inspection.wording import figure, spoken
from lateetl_assets.words import counted

_MEASURES_SHOWN = 4


class Level(IntEnum):
    error = 0
    warn = 1
    # Rows wait or were left out, within the limits of the checks.
    note = 2
    ok = 3


@dataclass(frozen=True)
class Notice:
    level: Level
    label: str
    text: str
    # The sources whose owners can mend it.
    ask: tuple[str, ...] = ()


def notices(detail: Detail) -> list[Notice]:
    """The most pressing first."""
    writer = _Writer(detail)
    found = [*writer.of_loads(), *writer.of_members(), *writer.of_rows()]
    return sorted([*found, *writer.of_other_checks()], key=lambda notice: notice.level)


class _Writer:
    def __init__(self, detail: Detail) -> None:
        self._detail, self._status, self._own = detail, detail.status, (sources_of(detail.table),)
        self._untold = {
            check.name: (check, found) for check, found in detail.checks.items() if not found.passed
        }

    def of_loads(self) -> Iterator[Notice]:
        status = self._status
        if status.failure:
            yield Notice(self._level("last_load"), "failed", f"The last load failed: {status.failure}")
        elif status.waiting:
            yield Notice(self._level("last_load"), "blocked", f"It cannot load, because {status.waiting}")
        elif status.behind:
            yield Notice(Level.note, "behind", f"Its next load catches up with {', '.join(status.behind)}")
        if status.refused:
            path, reason = min(status.refused.items())
            files = f"{len(status.refused):,} files, such as {path}" if len(status.refused) > 1 else path
            yield Notice(self._level("refused_files"), "refused", f"{files}: {reason}", self._own)
        if "freshness" in self._untold:
            message = self._untold["freshness"][1].message
            yield Notice(self._level("freshness"), "stale", message, self._own)
        if not status.received and not status.refused:
            yield Notice(Level.warn, "empty", "No row has been received", self._own)

    def of_members(self) -> Iterator[Notice]:
        held = self._detail.held
        if (queued := held.get("queued")) and self._detail.queued_since:
            label = "overdue" if "queue" in self._status.overdue else "queued"
            text = f"{self._holding(queued, 'queued')}, the oldest for {self._age(self._detail.queued_since)}"
            yield Notice(self._level("queue"), label, text, _owing(queued))
        for kind in ("inferred", "unknown"):
            if rows := held.get(kind):
                level = self._level(*(f"{kind}_{lookup.name}" for lookup in self._detail.table.lookups))
                yield Notice(level, kind, self._holding(rows, f"on {kind} members"), _owing(rows))
        if members := self._detail.inferred_members:
            label = "overdue" if "overdue_members" in self._status.overdue else "inferred"
            age = self._age(members.first[0]["inferred_at"])
            text = f"{counted(members.count, 'member')} inferred, the oldest for {age}"
            yield Notice(self._level("overdue_members"), label, text, self._own)
        elif (late := self._detail.lateness) and late.missing:
            text = f"Rows of other tables lack {counted(late.missing.total(), 'member')} of it"
            yield Notice(Level.note, "late", text, self._own)

    def of_rows(self) -> Iterator[Notice]:
        if reasons := self._detail.discards:
            rows, mostly = self._holding(self._detail.held["discarded"], "discarded"), reasons.count > 1
            text = f"{rows}, {'most often ' * mostly}because {reasons.first[0]['reason']}"
            yield Notice(self._level("discards"), "discarded", text)
        if rejected := self._detail.rejected:
            yield Notice(
                self._level("rejects"), "rejected", f"{counted(rejected, 'row')} rejected", self._own
            )

    def of_other_checks(self) -> Iterator[Notice]:
        for check, found in self._untold.values():
            yield Notice(Level[check.severity], check.name.replace("_", " "), found.message)

    def _level(self, *names: str) -> Level:
        """That of the worst of these checks, which now count as told."""
        failed = [self._untold.pop(name)[0] for name in names if name in self._untold]
        return min((Level[check.severity] for check in failed), default=Level.note)

    def _holding(self, held: Held, words: str) -> str:
        # Money is most often a decimal.
        columns, order = self._detail.table.declared.columns, ("decimal", "double", "integer")
        names = [name for name, total in held.totals.items() if total]
        names.sort(key=lambda name: order.index(columns[name].type.kind))
        totals = [f"{name} {figure(held.totals[name])}" for name in names[:_MEASURES_SHOWN]]
        totals += [f"{len(names) - len(totals)} more below"] * (len(names) > len(totals))
        keys = f" for {counted(held.keys.count, 'key')}" if held.keys and words == "queued" else ""
        return f"{counted(held.rows, 'row')} {words}{keys}" + f" ({'; '.join(totals)})" * bool(totals)

    def _age(self, since: datetime) -> str:
        return spoken(self._detail.now - since)


def _owing(held: Held) -> tuple[str, ...]:
    return tuple(held.keys.by_source) if held.keys else ()
