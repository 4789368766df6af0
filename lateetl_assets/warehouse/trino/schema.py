"""The tables and views of a warehouse on Trino, and changes to them that the journal can undo.

Some Iceberg catalogs hold no views. The views then go in the staging catalog, under the same schema
name, and so does a view of each public table, so that readers find everything in one place.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from sqlglot import exp

from lateetl_assets.errors import WarehouseError
from lateetl_assets.warehouse.sql import Sql
from lateetl_assets.warehouse.trino.client import Client, TrinoError
from lateetl_assets.warehouse.trino.journal import Journal

PRIVATE = "lateetl_"
WORK = "lateetl_work_"
# Ends the name of a work table that is a Hive table over staged files.
STAGED = "_staged"


class Names(dict[str, Any]):
    """Trino lower-cases every name, so a look-up does too."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name.lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


class Schema:
    def __init__(self, client: Client, journal: Journal, work_name: Callable[[str], str]) -> None:
        """Dropping is giving a work table's name, which can be undone until the commit."""
        self._client, self._journal, self._work_name = client, journal, work_name
        self.catalog, self.staging = client.settings.catalog, client.settings.staging.catalog
        self._listings: dict[str, dict[str, str]] = {}

    def listing(self, catalog: str) -> dict[str, str]:
        if catalog not in self._listings:
            self._listings[catalog] = self._client.listing(catalog)
        return self._listings[catalog]

    def forget_listings(self) -> None:
        self._listings.clear()

    def locate(self, name: str) -> Sql | None:
        """The whole name of a view that is kept in the staging catalog."""
        if not name.startswith(PRIVATE) and self._is_view_in_staging(name):
            return exp.table_(name, self._client.settings.schema_name, self.staging)
        return None

    def columns(self) -> Names:
        found = Names()
        for catalog in (self.catalog, self.staging):
            listed = self._client.information("columns", catalog)
            query = f"SELECT table_name, column_name, data_type FROM {listed} ORDER BY ordinal_position"
            for table, column, sql_type in self._client.rows(query):
                if catalog == self.catalog or self._is_view_in_staging(table):
                    found.setdefault(table, Names())[column] = _as_duckdb_spells(sql_type)
        return found

    def create_table(self, name: str, definition: str) -> None:
        self._create("TABLE", self.catalog, name, definition)
        self._mirror(name)

    def create_view(self, name: str, query: str) -> None:
        self.drop_view(name)
        self._require_free(name, self.catalog)
        self._create("VIEW", self._view_catalog, name, f"AS {query}")

    def drop_table(self, name: str) -> None:
        if self.listing(self.catalog).get(name) == "TABLE":
            self._rename("TABLE", self.catalog, name, self._work_name("dropped"))
            self._mirror(name)

    def drop_view(self, name: str) -> None:
        catalog = self.staging if self._is_view_in_staging(name) else self.catalog
        if self.listing(catalog).get(name) == "VIEW":
            self._rename("VIEW", catalog, name, self._work_name("dropped"))

    def rename_table(self, name: str, new_name: str) -> None:
        self._rename("TABLE", self.catalog, name, new_name)
        self._mirror(name)
        self._mirror(new_name)

    def drop_work_tables(self) -> None:
        for catalog in (self.staging, self.catalog):
            listing = self.listing(catalog)
            for name in [each for each in listing if each.startswith(WORK)]:
                # Two catalogs that share a metastore list each other's tables, and drop only their own.
                is_own = name.endswith(STAGED) == (catalog == self.staging)
                if (kind := listing.pop(name)) == "VIEW" or is_own:
                    self._client.rows(f"DROP {kind} IF EXISTS {self._client.name(name, catalog)}")

    @cached_property
    def _view_catalog(self) -> str:
        if any(map(self._is_view_in_staging, self.listing(self.staging))):
            return self.staging
        probe = self._work_name("probe")
        try:
            self._client.rows(f"CREATE VIEW {self._client.name(probe)} AS SELECT 1 AS probe")
        except TrinoError as error:
            if error.code != "NOT_SUPPORTED":
                raise
            return self.staging
        self.listing(self.catalog)[probe] = "VIEW"
        return self.catalog

    def _is_view_in_staging(self, name: str) -> bool:
        return name not in self.listing(self.catalog) and self.listing(self.staging).get(name) == "VIEW"

    def _mirror(self, table: str) -> None:
        if table.startswith(PRIVATE) or self._view_catalog == self.catalog:
            return
        if self.listing(self.staging).get(table) == "VIEW":
            self._rename("VIEW", self.staging, table, self._work_name("dropped"))
        if table in self.listing(self.catalog):
            self._create("VIEW", self.staging, table, f"AS SELECT * FROM {self._client.name(table)}")

    def _create(self, kind: str, catalog: str, name: str, definition: str) -> None:
        self._require_free(name, catalog)
        self._journal.create(kind, catalog, name, definition)
        self.listing(catalog)[name] = kind

    def _rename(self, kind: str, catalog: str, name: str, new_name: str) -> None:
        self._require_free(new_name, catalog)
        self._journal.rename(kind, catalog, name, new_name)
        self.listing(catalog)[new_name] = self.listing(catalog).pop(name)

    def _require_free(self, name: str, catalog: str) -> None:
        if name in self.listing(catalog):
            raise WarehouseError(f"{self._client.name(name, catalog)} exists already. Rename it or drop it")


def _as_duckdb_spells(trino_type: str) -> str:
    return trino_type.upper().replace(", ", ",").replace("TIMESTAMP(6)", "TIMESTAMP")
