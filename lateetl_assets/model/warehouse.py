"""Where the star is kept."""

from pathlib import Path

from lateetl_assets.model.base import Declaration


class TrinoWarehouse(Declaration):
    host: str
    catalog: str


Warehouse = Path | TrinoWarehouse
