"""A star as a Dagster component, so that a `dg` project needs only a defs.yaml."""

import re

import dagster as dg
from pydantic import Field

from lateetl_assets.drafting.starter import starter_model
from lateetl_assets.model.reading import MODEL_FILE
from lateetl_assets.orchestration.definitions import build_definitions
from lateetl_assets.orchestration.deployment import AssetOptions
from lateetl_assets.orchestration.resources import DuckDBWarehouseResource, WarehouseResource


class AssetAttributes(dg.Model, dg.Resolvable):
    key: str | None = Field(default=None, description="The whole key, with / between its parts.")
    group: str | None = None
    owners: list[str] | None = None


class StarScaffolder(dg.Scaffolder):
    """Gives `dg scaffold defs` a star that loads as it is, and is named for its folder."""

    def scaffold(self, request: dg.ScaffoldRequest) -> None:
        # When appending, the target is the defs.yaml itself.
        folder = request.target_path.parent if request.append else request.target_path
        dg.scaffold_component(request, {"name": re.sub(r"\W", "_", folder.name, flags=re.ASCII)})
        if not (folder / MODEL_FILE).exists():
            (folder / MODEL_FILE).write_text(starter_model(), encoding="utf-8")


@dg.scaffold_with(StarScaffolder)
class StarComponent(dg.Component, dg.Model, dg.Resolvable):
    """Loads a star schema from data that arrives late, with an asset for each dimension and fact."""

    model_path: str = Field(default=MODEL_FILE, description="The model file, relative to defs.yaml.")
    database: str | None = Field(
        default=None, description="A DuckDB file, in place of the model's warehouse."
    )
    name: str | None = Field(default=None, description="Tells this star from another in the same project.")
    key_prefix: str | None = Field(
        default=None, description="Starts each asset key. The default is the name."
    )
    group: str | None = Field(default=None, description="Of every asset. The default is the name.")
    owners: list[str] = Field(default=[], description="Of every asset: email addresses, or team:<name>.")
    assets: dict[str, AssetAttributes] = Field(default={}, description="By the table's name in the model.")

    def warehouse(self, context: dg.ComponentLoadContext) -> WarehouseResource | None:
        """Override this to choose the warehouse in Python. With None, the model chooses."""
        return DuckDBWarehouseResource(database=str(context.path / self.database)) if self.database else None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(
            context.path / self.model_path,
            {"warehouse": self.warehouse(context)},
            name=self.name,
            key_prefix=self.key_prefix,
            group=self.group,
            owners=self.owners,
            assets={
                name: AssetOptions(each.key, each.group, each.owners) for name, each in self.assets.items()
            },
        )
