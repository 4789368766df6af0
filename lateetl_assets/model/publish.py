"""Where copies of the public tables go: files, or a schema in PostgreSQL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from lateetl_assets.model.address import Address, usable
from lateetl_assets.model.base import Declaration
from lateetl_assets.model.source import POSTGRESQL, database_address
from lateetl_assets.model.warehouse import SqlName


def _url(url: str) -> Address:
    if not url.startswith(POSTGRESQL) or " " in url:
        raise ValueError("give a url that starts with postgresql:// and has no spaces")
    return database_address(url, Path())


class PublishedSchema(Declaration):
    url: Annotated[str, AfterValidator(_url)]
    schema_name: SqlName = Field(alias="schema")

    def __str__(self) -> str:
        return f"{self.schema_name} in {self.url}"


Destination = Path | PublishedSchema


def _path_or_schema(given: object, _: ValidatorFunctionWrapHandler) -> Destination:
    """Choose by shape, so that a mistake is not reported once for each kind of copy."""
    if isinstance(given, Mapping | PublishedSchema):
        return PublishedSchema.model_validate(given)
    if not isinstance(given, str | Path) or "://" in str(given):
        raise ValueError(
            "give a .duckdb file, a folder for Parquet files, {url: ..., schema: ...} for PostgreSQL, "
            "or a list of those. lateetl does not publish to an object store"
        )
    return usable(Path(given))


def _entries(given: object) -> list[object]:
    """An empty path or url is no copy, so that `${PUBLISH:-}` publishes only where the variable is set."""
    entries = given if isinstance(given, list | tuple) else [given]
    places = (each.get("url", each) if isinstance(each, Mapping) else each for each in entries)
    return [each for each, place in zip(entries, places, strict=True) if place not in (None, "")]


Copies = Annotated[
    tuple[Annotated[Destination, WrapValidator(_path_or_schema)], ...],
    BeforeValidator(
        _entries, json_schema_input_type=str | PublishedSchema | list[str | PublishedSchema] | None
    ),
]
