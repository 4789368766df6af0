"""The model's JSON Schema, as an editor sees the YAML."""

from datetime import timedelta
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from lateetl_assets.model.declarations import Model


class _AsWritten(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """To an editor the code 12 is a number, but the model's reader takes it as text."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def encode_default(self, dft: Any) -> Any:
        """An editor offers the default, so it must be a duration that the model accepts, and not PT1M."""
        return f"{int(dft.total_seconds())}s" if isinstance(dft, timedelta) else super().encode_default(dft)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = Model.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "lateetl.yaml"}
