"""Codesets, aliases and the mappings of values. None has a history: the latest word on a name stands."""

from tests.proof.reference.inbox import Inbox, date_in
from tests.proof.reference.policies import folded


def _by_date(inbox, landing, now):
    inbox.receive(landing, now)
    rows = (row for delivery in inbox.deliveries for row in delivery.new_rows)
    return [row.values for row in sorted(rows, key=lambda row: date_in(row.path))]


class Codeset:
    def __init__(self, declared):
        self.declared = declared
        self.inbox = Inbox([declared["source"]], slot=lambda row: self._key(row.values))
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


class Aliases:
    def __init__(self, declared, fold):
        self.fold, self.leads_to = fold, {}
        self.inbox = Inbox([declared["source"]], slot=lambda row: fold([row.values["old"]]))

    def load(self, landing, now):
        # Each key -> what it has been said to lead to, and since when. The newest of a circle is dropped.
        claims = {}
        for age, row in enumerate(_by_date(self.inbox, landing, now)):
            own, new = claims.setdefault(self.fold([row["old"]]), []), self.fold([row["new"]])
            if not own or own[-1][1] != new:
                own.append((age, new))
        while True:
            self.leads_to = {
                old: own[-1][1] for old, own in claims.items() if own and own[-1][1] not in (old, (None,))
            }
            in_circles = [key for key, new in self.leads_to.items() if key in self._chain(new)]
            if not in_circles:
                return
            claims[max(in_circles, key=lambda key: claims[key][-1])].pop()

    def _chain(self, key):
        chain = [key]
        while chain[-1] in self.leads_to and self.leads_to[chain[-1]] not in chain:
            chain.append(self.leads_to[chain[-1]])
        return chain

    def member(self, key):
        return self._chain(key)[-1]


class Metadata:
    def __init__(self, declared):
        self.inbox = Inbox([declared.get("source")], slot=lambda row: folded(row.values["name"]))
        self.mappings = {
            folded(each.get("column") or each.get("name") or each["measurement"]): each
            for each in declared.get("mappings", ())
        }

    def load(self, landing, now):
        self.mappings |= {folded(each["name"]): each for each in _by_date(self.inbox, landing, now)}

    def expected(self, name):
        return {}
