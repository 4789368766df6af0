"""The building blocks of the model file."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
)

from lateetl_assets.model.address import without_credentials

_UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds"}


class Declaration(BaseModel):
    """A part of the model. An unknown key is an error, because it is most often a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, defer_build=True)


class Mistake(ValueError):
    """A fault in the model, with the keys that lead to it so that its line can be given."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(without_credentials(message))
        self.place = place


@dataclass(frozen=True)
class Prose:
    """Words for people. Any two are equal, so rewording a model does not change it."""

    text: str = field(default="", compare=False)


def choices(wrong: object, valid: Any) -> str:
    """The valid values, and the nearest one.

    >>> choices("custmer", ["customer", "store"])
    'Did you mean customer? Valid: customer, store'
    """
    names = [str(name) for name in valid]
    nearest = "".join(f"Did you mean {name}? " for name in get_close_matches(str(wrong), names, n=1))
    return f"{nearest}Valid: {', '.join(names) or 'none is declared'}"


def _duration(value: object) -> object:
    if isinstance(value, timedelta):
        return value
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"(\d{1,6}[wdhms])+", text):
        raise ValueError(f"{value!r} is not a duration. Write it like 30s, 10m, 1h30m, 7d or 2w")
    parts = re.findall(r"(\d+)(\w)", text)
    return sum((timedelta(**{_UNITS[unit]: int(count)}) for count, unit in parts), timedelta())


def time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone. Write it like UTC or Europe/Paris") from None
    return name


def _table_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is part of a table's name, so it takes letters, digits and _ only")
    return name


def _listed(value: object) -> object:
    names = value if isinstance(value, list | tuple) else [value]
    # YAML reads `nulls: [null]` as nothing, but its author means the word.
    return ["null" if name is None else name for name in names]


def _prose(value: object) -> Prose:
    if not isinstance(value, str | Prose | None):
        raise ValueError(f"{value!r} is not text. Put it in quotes")
    return value if isinstance(value, Prose) else Prose((value or "").strip())


Description = Annotated[
    Prose, PlainValidator(_prose), WithJsonSchema({"type": "string"}), Field(exclude=True)
]
Duration = Annotated[timedelta, BeforeValidator(_duration), WithJsonSchema({"type": "string"})]
TimeZone = Annotated[str, AfterValidator(time_zone)]
TableName = Annotated[str, AfterValidator(_table_name)]
Headers = str | Annotated[tuple[str, ...], Field(min_length=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
