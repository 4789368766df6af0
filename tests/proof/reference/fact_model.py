"""What a fact's declaration says about a single row."""

from tests.proof.reference import policies
from tests.proof.reference.inbox import BAD, date_in
from tests.proof.reference.policies import folded


class FactModel:
    def __init__(self, declared, tables, header=None):
        self.declared, self.tables, self.header = declared, tables, header
        self.references = dict(declared.get("references", {}))
        self.gathers = any(each.get("across_rows") for each in self.references.values())
        self.is_wide = "values" in declared and "name" not in declared["values"]
        self.dates = {f"{role}_date_key": name for role, name in declared.get("dates", {}).items()}
        self.dates["date_key"] = "at"
        self.inherited = list(declared.get("parent", {}).get("inherit", ()))
        if "fact" in declared.get("parent", {}):
            roles = {role: each for role, each in header.references.items() if role in self.inherited}
            self.references |= roles
            keys = [name for each in roles.values() for name in each["key"]]
            self.inherited = ["at", *keys, *(name for name in self.inherited if name not in roles)]

    def target(self, role):
        return self.tables[self.references[role]["dimension"]]

    def without(self, source):
        return self.declared.get("sources", {}).get(source, {}).get("without", ())

    def compared(self, values):
        """The values with case ignored in those that name a member of a dimension that ignores it."""
        blind = [each for role, each in self.references.items() if self.target(role).declared["ignore_case"]]
        return values | {name: folded(values.get(name)) for each in blind for name in each.get("key", ())}

    def grain(self, row):
        if self.declared.get("append_only"):
            return row.place
        values = self.compared(row.values)
        grain = tuple(values[name] for name in self.declared["grain"])
        return (row.source, *grain) if "sources" in self.declared else grain

    def version(self, row):
        """An empty version is the oldest."""
        is_snapshot = self.declared.get("replace_by") == "snapshot"
        version = date_in(row.path) if is_snapshot else row.values.get(self.declared.get("version_at"))
        return (version is not None, version)

    def age(self, row):
        return (self.version(row), row.place)

    def set_columns(self):
        """What the rows that are sent together share, or None if each row stands alone."""
        replace_by = self.declared.get("replace_by")
        return replace_by if isinstance(replace_by, list) else None

    def slot(self, row):
        """With an empty grain, a row has none."""
        grain, values = self.declared.get("grain", ()), self.compared(row.values)
        if not grain or any(values[name] is None for name in grain):
            return None
        return tuple(
            values.get(name) for name in (*(self.set_columns() or grain), self.declared.get("version_at"))
        )

    def screen(self, source, values):
        """Why a row never becomes a fact, if it does not. A deletion needs only its grain."""
        is_deletion, needed = values.get("is_void"), list(self.declared.get("grain", ()))
        if (
            "filter" in self.declared
            and values["channel"] != "keep"
            and (values["channel"] or not is_deletion)
        ):
            return "filtered"
        if not is_deletion:
            given = {role: each for role, each in self.references.items() if role not in self.without(source)}
            needed += [
                "at",
                "order",
                "name",
                *self.declared.get("required", ()),
                *policies.required_keys(given),
            ]
        is_empty = any(values[name] is None for name in needed if name in values)
        return "rejected" if is_empty or (BAD in values.values() and not is_deletion) else None

    def read(self, source, values):
        """A bad row is known by its text, and a deletion by the declared values that can be read."""
        if self.screen(source, values):
            return values
        is_unread = self.is_unread_in_a_deletion if values.get("is_void") else lambda _: False
        return {
            name: None if value == BAD else value
            for name, value in self.compared(values).items()
            if not is_unread(name)
        }

    def is_unread_in_a_deletion(self, name):
        keys = [part for each in self.references.values() for part in each.get("key", ())]
        return name not in (*self.declared["columns"], *keys, *self.declared.get("parent", {}).get("key", ()))

    def facts_in(self, row):
        values = row.values
        if "at" not in (*values, *self.inherited):
            values = {**values, "at": date_in(row.path)}
        if not self.is_wide or row.fate or values.get("is_void"):
            return [values]
        mappings = self.declared["values"]["mappings"]
        named = [(name, value) for name, value in values.items() if name.startswith("wide_") and value]
        named += [(each["measurement"], None) for each in mappings if "column" not in each]
        # A row with no value gives one fact with no name, so that it is accounted for.
        return [{**values, "name": name, "value": value} for name, value in named or [("", None)]]
