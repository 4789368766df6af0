"""`${NAME}` and `${NAME:-default}`, in the keys that say where something is."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import (
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from lateetl_assets.model.base import Declaration, Mistake

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\})?", re.ASCII)


def overridable(name: str, place: str) -> str:
    """How a model writes a place that a variable may change.

    >>> overridable("IN", "landing"), overridable("IN", "odd${name}")
    ('${IN:-landing}', 'odd$${name}')
    """
    return place.replace("${", "$${") if {"{", "}"} & set(place) else f"${{{name}:-{place}}}"


@dataclass(frozen=True)
class Variables:
    """Those of a model in `folder`. They are the context in which it is validated."""

    folder: Path
    # A remembered model may name a variable that today's model no longer needs.
    may_be_unset: bool = False

    def expand(self, written: object, *place: str | int) -> object:
        if isinstance(written, Mapping):
            return {key: self.expand(each, *place, key) for key, each in written.items()}
        if isinstance(written, list | tuple):
            return [self.expand(each, *place, position) for position, each in enumerate(written)]
        if isinstance(written, str | Path) and "${" in str(written):
            return _VARIABLE.sub(lambda found: self._value(found, place), str(written))
        return written

    def _value(self, found: re.Match[str], place: tuple[str | int, ...]) -> str:
        name, default = found["name"], found["default"]
        if found[0] == "$${":
            return "${"
        if name is None:
            raise Mistake("write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${", *place)
        if value := os.environ[name] if name in os.environ else self._env_file.get(name):
            return value
        if default is None and not self.may_be_unset:
            raise Mistake(f"the variable {name} is not set. Set it, or write ${{{name}:-default}}", *place)
        return name if default is None else default

    @cached_property
    def _env_file(self) -> Mapping[str, str | None]:
        """`dagster dev` reads .env by itself, and the commands must find the same warehouse."""
        folder = self.folder.absolute()
        for file in (each / ".env" for each in (folder, *folder.parents)):
            if file.is_file():
                from dotenv import dotenv_values

                try:
                    return dotenv_values(file)
                except (OSError, UnicodeError) as error:
                    raise Mistake(f"{file} cannot be read: {error}") from None
        return {}


class WithPlaces(Declaration):
    """Its `PLACES` hold the variables' values, but are dumped as written.

    So a value is never remembered in the warehouse, and is no part of the model's version.
    """

    PLACES: ClassVar[tuple[str, ...]]
    _written: dict[str, object] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _expanded(cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        if not (isinstance(given, Mapping) and isinstance(info.context, Variables)):
            return validate(given)
        written = {key: given[key] for key in cls.PLACES if "${" in str(given.get(key))}
        declaration = validate({**given, **{key: info.context.expand(given[key], key) for key in written}})
        declaration._written = written
        return declaration

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: self._written.get(key, value) for key, value in dump(self).items()}
