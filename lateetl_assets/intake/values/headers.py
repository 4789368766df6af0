"""Which of a source's columns a feed reads."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cached_property, lru_cache

from sqlglot import exp

from lateetl_assets.intake.batch import Refusal, SourceColumn
from lateetl_assets.model.change_events import ENVELOPE
from lateetl_assets.model.expression import parse_expression
from lateetl_assets.model.feed import Feed, name_in
from lateetl_assets.warehouse.sql import Sql

_HEADERS_SHOWN = 20


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """
    >>> header_key(" Order ID") == header_key("order_id")
    True
    """
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", header).casefold()) or header


def find(columns: Sequence[SourceColumn], header: str | None) -> SourceColumn | None:
    """The column of this name. Where several differ only in spelling, the exact one wins."""
    if header is None:
        return None
    alike = [column for column in columns if header_key(column.header) == header_key(header)]
    found = [column for column in alike if column.header == header] or alike
    if len(found) > 1:
        places = " and ".join(f"{columns.index(column) + 1} ({column.header!r})" for column in found)
        raise Refusal(f"the column {header} occurs more than once, as columns {places}. Rename all but one")
    return found[0] if found else None


class Wanted:
    """The headers that a feed looks for."""

    def __init__(self, feed: Feed) -> None:
        self.feed, self.is_partial = feed, feed.is_partial
        self.derived = {field.name: parse_expression(field.derive) for field in feed.fields if field.derive}
        self.filter = parse_expression(feed.filter) if feed.filter else None

    @cached_property
    def required(self) -> list[tuple[str, ...]]:
        """Each need, as the headers that can meet it."""
        needs = [
            (*field.headers, field.fallback_header) if field.fallback_header else field.headers
            for field in self.feed.fields
            if field.header and not field.optional and not field.derive
        ]
        lackable = {field.name for field in self.feed.fields if field.may_lack}
        others = [None if self.is_partial else self.feed.adjusted, *self._read_by_all_but(lackable)]
        if values := self.feed.values:
            others += [values.name_header, values.value_header, *values.wide_headers]
        return list(dict.fromkeys([*needs, *((header,) for header in others if header)]))

    @cached_property
    def headers(self) -> list[str]:
        named = [header for field in self.feed.fields for header in (*field.headers, field.fallback_header)]
        named += [self.feed.adjusted, *self.in_expressions]
        return list(dict.fromkeys([*filter(None, named), *(need[0] for need in self.required)]))

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(header_key, self.headers))

    @cached_property
    def in_expressions(self) -> list[str]:
        """The names in `derive` and `filter` that mean a source column and not a field."""
        return self._read_by_all_but(())

    def _read_by_all_but(self, users: Collection[str]) -> list[str]:
        uses = [*self.derived.items(), *([(None, self.filter)] if self.filter else [])]
        return [
            name_in(reference)
            for user, expression in uses
            if user not in users
            for reference in expression.find_all(exp.Column)
            if self.field_meant(reference, user) is None
        ]

    def field_meant(self, reference: exp.Column, user: str | None) -> str | None:
        field = self.feed.field_meant(reference, user)
        return field.name if field else None

    def fields_in(self, expression: Sql, user: str | None = None) -> list[str]:
        meant = (self.field_meant(reference, user) for reference in expression.find_all(exp.Column))
        return list(dict.fromkeys(filter(None, meant)))

    def score(self, cells: Sequence[str]) -> int:
        """How much a row looks like the header."""
        return len(self.keys.intersection(map(header_key, cells)))

    def unread(self, columns: Sequence[SourceColumn]) -> list[SourceColumn]:
        envelope = [each.header for each in ENVELOPE if self.feed.truncated]
        read = {find(columns, header) for header in (*self.headers, *envelope)}
        return [column for column in columns if column not in read]

    def missing(self, headers: Sequence[str]) -> list[str]:
        present = set(map(header_key, headers))
        return [need[0] for need in self.required if present.isdisjoint(map(header_key, need))]

    def check(self, headers: Sequence[str]) -> None:
        if lack := self.lack(headers):
            raise Refusal(lack)

    def lack(self, headers: Sequence[str]) -> str | None:
        """Which needed columns are not among these, and what to do about it."""
        if not (missing := self.missing(headers)):
            return None
        lack = f"the column {missing[0]} is" if len(missing) == 1 else f"the columns {', '.join(missing)} are"
        shown = ", ".join(repr(header[:40]) for header in headers[:_HEADERS_SHOWN]) or "none"
        found = f"{lack} missing. Its columns are {shown}{', ...' * (len(headers) > _HEADERS_SHOWN)}."
        if not self.score(headers) and self.feed.source.is_files:
            return f"{found} If a CSV file or a sheet has no header row, give the source a `header`"
        spare = [header for header in headers if header_key(header) not in self.keys]
        if nearest := get_close_matches(missing[0], spare, n=1):
            return f"{found} If {nearest[0]!r} is meant, name it with `from`"
        return f"{found} Add it, name its column with `from`, or mark it `optional: true`"
