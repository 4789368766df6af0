"""A table's expectations one by one, with each suite's file read."""

import json
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from lateetl_assets.errors import ModelError
from lateetl_assets.model.quality import Expectation, WhenFailed, by_check_name


class _Meta(BaseModel):
    when_failed: WhenFailed | None = None


class _Listed(BaseModel):
    # Before 1.0, Great Expectations called the type `expectation_type`.
    type: str = Field(validation_alias=AliasChoices("type", "expectation_type"))
    arguments: dict[str, object] = Field(default_factory=dict, validation_alias=AliasPath("kwargs"))
    meta: _Meta | None = None


class _Suite(BaseModel):
    expectations: list[_Listed] = Field(min_length=1)


def spelled_out(declared: Iterable[Expectation], folder: Path) -> Iterator[Expectation]:
    """Each is named after the check that reports it."""
    for name, each in by_check_name(declared).items():
        if each.suite is None:
            yield each.model_copy(update={"name": name})
            continue
        for listed in _read(folder / each.suite.expanduser()).expectations:
            when_failed = (listed.meta and listed.meta.when_failed) or each.when_failed
            yield Expectation(type=listed.type, kwargs=listed.arguments, name=name, when_failed=when_failed)


def reason_of(expectation: Expectation) -> str:
    """Why a row is rejected. It stays the same for as long as the expectation does."""
    arguments = ", ".join(f"{name}={value}" for name, value in sorted(expectation.kwargs.items()))
    return f"it fails {expectation.type}({textwrap.shorten(arguments, 300, placeholder=' ...')})"


def _read(file: Path) -> _Suite:
    try:
        return _Suite.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        raise ModelError(f"the suite {file} cannot be read: {error.strerror}") from None
    except ValidationError as error:
        [first, *_] = error.errors()
        place = ".".join(map(str, first["loc"])) or "the file"
        raise ModelError(f"{file} is not a suite of expectations: {place}: {first['msg']}") from None
    except ValueError as error:
        raise ModelError(f"the suite {file} is not JSON: {error}") from None
