"""All the tables of a model."""

from tests.proof.reference import policies
from tests.proof.reference.dimension import Dimension
from tests.proof.reference.fact import Fact
from tests.proof.reference.vocabulary import Codeset, Metadata


class Reference:
    """The model must list each table after those that it refers to."""

    def __init__(self, model):
        self.tables = {f"codeset_{name}": Codeset(each) for name, each in model.get("codesets", {}).items()}
        for name, declared in model["dimensions"].items():
            self.tables[name] = Dimension(declared, self.tables)
        for name, declared in model["facts"].items():
            if "values" in declared:
                self.tables["metadata"] = Metadata(declared["values"])
            header = self._header(name, declared)
            self.tables[name] = Fact(declared, self.tables, header)

    def _header(self, name, lines):
        parent = lines.get("parent", {})
        if "source" not in parent:
            return self.tables.get(parent.get("fact"))
        inherited = {
            role: each for role, each in lines["references"].items() if each["key"][0] in parent["inherit"]
        }
        declared = {"source": parent["source"], "grain": parent["key"], "version_at": parent["version_at"]}
        required = policies.required_keys(inherited)
        columns = {name: {} for name in ("order", *parent["inherit"])}
        header = Fact(declared | {"columns": columns, "required": required}, self.tables)
        self.tables[f"{name}_header"] = header
        return header

    def load(self, landing, now, *, with_facts):
        """Gives the rows that each loaded table should have. A column left out may hold anything."""
        loaded = {
            name: each for name, each in self.tables.items() if with_facts or not isinstance(each, Fact)
        }
        for table in loaded.values():
            table.load(landing, now)
        return {view: rows for name, table in loaded.items() for view, rows in table.expected(name).items()}
