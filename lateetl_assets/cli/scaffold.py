"""The files that `lateetl init` writes beside the model."""

from pathlib import Path

from lateetl_assets.cli.shipped import shipped

_DEFINITIONS = '''\
"""The Dagster code location: the star's assets, checks, sensors and jobs."""

from pathlib import Path

from lateetl_assets import build_definitions
{imports}
defs = build_definitions(Path(__file__).parent / {model!r}{arguments})
'''
_RESOURCES = '''\
"""This deployment's Dagster resources. dagster.yaml, beside this file, belongs in DAGSTER_HOME."""


def deployment_resources() -> dict[str, object]:
    """Those of your own assets. The warehouse is named in the model, so that the commands find it too."""
    return {}
'''
_WORKSPACE = """\
load_from:
  - python_file: {relative_path: definitions.py, working_directory: .}
"""


def project_files(model: Path) -> dict[str, str]:
    """Their content by path. A component needs none, and a project that has `resources` keeps its own."""
    if (model.parent / "defs.yaml").exists():
        return {}
    if _has_own_resources(model.parent):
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
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return True


def _has_own_resources(folder: Path) -> bool:
    package = folder / "resources/__init__.py"
    if package.is_file():
        return b"def deployment_resources" not in package.read_bytes()
    return (folder / "resources").exists() or (folder / "resources.py").exists()
