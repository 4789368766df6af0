"""A star-schema loader for data that arrives late.

Each name is imported when it is first used, so that the command line need not wait for Dagster.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from lateetl_assets.version import __version__ as __version__

if TYPE_CHECKING:
    from lateetl_assets.api import IncompleteLoadError, Project
    from lateetl_assets.errors import LateEtlError, ModelError, UsageError, WarehouseError
    from lateetl_assets.evolution.plan import Plan
    from lateetl_assets.inspection.diff.difference import Diff
    from lateetl_assets.inspection.explain import Explanation
    from lateetl_assets.inspection.status import Status
    from lateetl_assets.inspection.verify import Verification
    from lateetl_assets.loading.results import LoadResult
    from lateetl_assets.operations.adopt import Adoption
    from lateetl_assets.orchestration.component import StarComponent
    from lateetl_assets.orchestration.definitions import build_definitions
    from lateetl_assets.orchestration.deployment import AssetOptions
    from lateetl_assets.orchestration.resources import DuckDBWarehouseResource, TrinoWarehouseResource

__all__ = [
    "Adoption",
    "AssetOptions",
    "Diff",
    "DuckDBWarehouseResource",
    "Explanation",
    "IncompleteLoadError",
    "LateEtlError",
    "LoadResult",
    "ModelError",
    "Plan",
    "Project",
    "StarComponent",
    "Status",
    "TrinoWarehouseResource",
    "UsageError",
    "Verification",
    "WarehouseError",
    "build_definitions",
]

_NAMES_BY_MODULE = {
    "api": ("IncompleteLoadError", "Project"),
    "errors": ("LateEtlError", "ModelError", "UsageError", "WarehouseError"),
    "evolution.plan": ("Plan",),
    "inspection.diff.difference": ("Diff",),
    "inspection.explain": ("Explanation",),
    "inspection.status": ("Status",),
    "inspection.verify": ("Verification",),
    "loading.results": ("LoadResult",),
    "operations.adopt": ("Adoption",),
    "orchestration.component": ("StarComponent",),
    "orchestration.definitions": ("build_definitions",),
    "orchestration.deployment": ("AssetOptions",),
    "orchestration.resources": ("DuckDBWarehouseResource", "TrinoWarehouseResource"),
}


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
