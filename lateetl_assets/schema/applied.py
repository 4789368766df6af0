"""The model that the warehouse was last brought into line with."""

import json
from datetime import timedelta

from lateetl_assets.model.declarations import TABLE_KEYS, Model
from lateetl_assets.model.star import Star
from lateetl_assets.model.variables import Variables
from lateetl_assets.warehouse.opening import Warehouse


def applied_star(warehouse: Warehouse) -> Star | None:
    """None for a new warehouse."""
    star, state = warehouse.star, warehouse.state
    if state.get("model version") == star.version:
        return star
    if (declarations := state.get("model")) is None:
        return None
    stored = Model.model_validate(declarations, context=Variables(star.folder, may_be_unset=True))
    model = star.model.model_copy(update={key: getattr(stored, key) for key in TABLE_KEYS})
    return Star.planned(model, star.folder)


def remember_model(warehouse: Warehouse) -> None:
    star = warehouse.star
    declarations = star.model.model_dump(include=TABLE_KEYS, exclude_defaults=True, by_alias=True)
    warehouse.state.set("model", json.loads(json.dumps(declarations, default=_as_written)))
    warehouse.state.set("model version", star.version)


def _as_written(value: object) -> str:
    return f"{value.days}d{value.seconds}s" if isinstance(value, timedelta) else str(value)
