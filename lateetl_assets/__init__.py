"""A star-schema loader for data that arrives late.

Each name is imported when it is first used, so that the command line need not wait for Dagster.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lateetl_assets.version import __version__ as __version__

if TYPE_CHECKING:
    from lateetl_assets.api import IncompleteLoad, Project
    from lateetl_assets.errors import LateEtlError
    from lateetl_assets.model.declarations import Model
    from lateetl_assets.orchestration.component import StarComponent
    from lateetl_assets.orchestration.definitions import build_definitions
    from lateetl_assets.orchestration.deployment import AssetOptions
    from lateetl_assets.orchestration.resources import DuckDBWarehouseResource, TrinoWarehouseResource

__all__ = [
    "AssetOptions",
    "DuckDBWarehouseResource",
    "IncompleteLoad",
    "LateEtlError",
    "Model",
    "Project",
    "StarComponent",
    "TrinoWarehouseResource",
    "build_definitions",
]

_HOMES = {
    "AssetOptions": "orchestration.deployment",
    "DuckDBWarehouseResource": "orchestration.resources",
    "IncompleteLoad": "api",
    "LateEtlError": "errors",
    "Model": "model.declarations",
    "Project": "api",
    "StarComponent": "orchestration.component",
    "TrinoWarehouseResource": "orchestration.resources",
    "build_definitions": "orchestration.definitions",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
