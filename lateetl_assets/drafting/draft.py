"""From a folder of files to the text of a model."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lateetl_assets.drafting.columns import profile
from lateetl_assets.drafting.landed import Landing
from lateetl_assets.drafting.names import singular
from lateetl_assets.drafting.outline import Outline
from lateetl_assets.drafting.writing import model_text
from lateetl_assets.errors import UsageError
from lateetl_assets.intake.workspace import Workspace
from lateetl_assets.warehouse.duckdb.engine import connect


@dataclass(frozen=True)
class Draft:
    text: str
    outline: Outline
    # Why each of these files is in no source.
    left_out: dict[str, str]


def draft(folder: Path, landing: str, choose_policies: Callable[[Outline], None]) -> Draft:
    """`landing` is how the model is to name the folder."""
    with closing(connect(None)) as connection, Workspace(connection) as space:
        files = Landing(space, folder)
        found = files.sources()
        headers = [header for each in found for header in each.headers]
        profiles = (profile(space, each, singular(each.name, headers)) for each in found)
        sources = [each for each in profiles if each.columns]
        if not sources:
            reasons = "".join(f"\n{path}: {reason}" for path, reason in files.left_out.items())
            raise UsageError(f"{folder} has no CSV, Excel, JSON or Parquet file that can be read{reasons}")
        outline = Outline(sources)
        choose_policies(outline)
        return Draft(model_text(outline, landing), outline, files.left_out)
