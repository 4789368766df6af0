"""The files that `lateetl init` writes beside the model."""

from importlib.resources import files
from pathlib import Path

from lateetl_assets.cli.shipped import shipped
from lateetl_assets.errors import LateEtlError

_DEFINITIONS = '''\
"""The Dagster code location: the star's assets, checks, sensors and jobs."""

from pathlib import Path

from lateetl_assets import build_definitions
{imports}
defs = build_definitions(Path(__file__).parent / {model!r}{arguments})
'''
_RESOURCES = '''\
"""This deployment's Dagster resources. dagster.yaml, beside this file, belongs in DAGSTER_HOME."""

import os

from lateetl_assets import DuckDBWarehouseResource


def deployment_resources() -> dict[str, object]:
    """The warehouse is the model's own, unless LATEETL_WAREHOUSE names another file."""
    database = os.environ.get("LATEETL_WAREHOUSE")
    return {"warehouse": DuckDBWarehouseResource(database=database)} if database else {}
'''
_WORKSPACE = """\
load_from:
  - python_file: {relative_path: definitions.py, working_directory: .}
"""


def starter_model() -> str:
    return (files("lateetl_assets.cli") / "starter.yaml").read_text(encoding="utf-8")


def project_files(model: Path) -> dict[str, str]:
    """Their content by path. A project that has resources of its own is not given ours."""
    own = [path for path in model.parent.glob("resources*") if path.name in ("resources", "resources.py")]
    package = model.parent / "resources/__init__.py"
    if own and not (package.is_file() and "def deployment_resources" in package.read_text(encoding="utf-8")):
        definitions = _DEFINITIONS.format(model=model.name, imports="", arguments="")
        return {"definitions.py": definitions, "workspace.yaml": _WORKSPACE}
    imports, arguments = "from resources import deployment_resources\n", ", resources=deployment_resources()"
    return {
        "definitions.py": _DEFINITIONS.format(model=model.name, imports=imports, arguments=arguments),
        "resources/__init__.py": _RESOURCES,
        "resources/dagster.yaml": shipped("resources/dagster.yaml").read_text(encoding="utf-8"),
        "workspace.yaml": _WORKSPACE,
    }


def write_new(path: Path, content: str) -> bool:
    """Write a file unless it exists."""
    if path.exists() or path.is_symlink():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise LateEtlError(f"{path} cannot be written: {error.strerror}") from None
    return True
