"""Codesets, and the mappings of values. Neither has a history: the latest word on a name stands."""

from tests.proof.reference.inbox import Inbox, date_in
from tests.proof.reference.policies import folded


def _by_date(inbox, landing, now):
    inbox.receive(landing, now)
    rows = (row for delivery in inbox.deliveries for row in delivery.new_rows)
    return [row.values for row in sorted(rows, key=lambda row: date_in(row.path))]


class Codeset:
    def __init__(self, declared):
        self.declared = declared
        self.inbox = Inbox([declared["source"]], slot=lambda _, values: self._key(values))
        self.standards = {}

    def _fold(self, code):
        return folded(code) if self.declared.get("ignore_case") else code

    def load(self, landing, now):
        self.standards = {self._key(each): each["standard"] for each in _by_date(self.inbox, landing, now)}

    def _key(self, values):
        return values["source"] or "*", self._fold(values["code"])

    def standard(self, source, code):
        """A source's own translation comes before the one for any source."""
        return self.standards.get((source, self._fold(code))) or self.standards.get(("*", self._fold(code)))

    def expected(self, name):
        return {}


class Metadata:
    def __init__(self, declared):
        self.inbox = Inbox([declared.get("source")], slot=lambda _, values: folded(values["name"]))
        self.mappings = {
            folded(each.get("column") or each.get("name") or each["measurement"]): each
            for each in declared.get("mappings", ())
        }

    def load(self, landing, now):
        self.mappings |= {folded(each["name"]): each for each in _by_date(self.inbox, landing, now)}

    def expected(self, name):
        return {}
