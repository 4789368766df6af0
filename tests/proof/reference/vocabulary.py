"""Codesets, and the mappings of values. Neither has a history: the last word on a name stands."""

from tests.proof.reference.inbox import Inbox
from tests.proof.reference.policies import folded


class Codeset:
    def __init__(self, declared):
        self.declared = declared
        self.inbox = Inbox([declared["source"]])
        self.standards = {}

    def _fold(self, code):
        return folded(code) if self.declared.get("ignore_case") else code

    def load(self, landing, now):
        for delivery in self.inbox.receive(landing, now):
            for row in delivery.new_rows:
                source, code = row.values["source"] or "*", self._fold(row.values["code"])
                self.standards[source, code] = row.values["standard"]

    def standard(self, source, code):
        """A source's own translation comes before the one for any source."""
        return self.standards.get((source, self._fold(code))) or self.standards.get(("*", self._fold(code)))

    def expected(self, name):
        return {}


class Metadata:
    def __init__(self, declared):
        self.inbox = Inbox([declared.get("source")])
        self.mappings = {
            folded(each.get("column") or each.get("name") or each["measurement"]): each
            for each in declared.get("mappings", ())
        }

    def load(self, landing, now):
        for delivery in self.inbox.receive(landing, now):
            self.mappings |= {folded(row.values["name"]): row.values for row in delivery.new_rows}

    def expected(self, name):
        return {}
