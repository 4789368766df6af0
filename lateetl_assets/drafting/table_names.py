"""Names for a draft's tables and roles, which must not clash with each other or with lateetl's own."""

from lateetl_assets.drafting.names import table_name, unused, without_id
from lateetl_assets.model.star import BUILT_IN_DIMENSIONS


class TableNames:
    def __init__(self) -> None:
        self._taken = {*BUILT_IN_DIMENSIONS, "metadata"}
        self._roles: dict[tuple[str, str], str] = {}

    def table(self, wanted: str) -> str:
        name = unused(wanted, self._taken)
        self._taken.add(f"{name}_history")
        return name

    def role(self, column: str, dimension: str) -> str:
        """Tables that refer to a dimension by the same column share the role."""
        if (column, dimension) not in self._roles:
            self._roles[column, dimension] = unused(table_name(without_id(column) or dimension), self._taken)
        return self._roles[column, dimension]
