"""Where read-only copies of the public tables go."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from lateetl_assets.model.address import usable


def _paths(given: object) -> list[object]:
    """An empty entry is no copy, so that `${PUBLISH:-}` publishes only where the variable is set."""
    entries = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(each, Mapping) or "://" in str(each) for each in entries):
        raise ValueError(
            "give a .duckdb file, a folder for Parquet files, or a list of those. "
            "lateetl does not publish to a database or an object store"
        )
    return [each for each in entries if each not in (None, "")]


Copies = Annotated[
    tuple[Annotated[Path, AfterValidator(usable)], ...],
    BeforeValidator(_paths, json_schema_input_type=str | list[str] | None),
]
