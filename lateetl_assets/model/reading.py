"""Reads lateetl.yaml, and reports each mistake with its line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from lateetl_assets.errors import ModelError
from lateetl_assets.model.base import Mistake, choices
from lateetl_assets.model.declarations import Model
from lateetl_assets.model.star import Star
from lateetl_assets.model.variables import Variables

MODEL_FILE = "lateetl.yaml"

_MAX_DEPTH = 50
_MAX_VALUES = 200_000
_POLICIES = "Choose infer or queue if the member is expected later, and unknown or discard if it is not"


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the model to type: YAML would read the code NO as false, and 010 as 8."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """An alias counts as all that it stands for, since a few of them can stand for billions of values."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        too_deep = f"the model is nested over {_MAX_DEPTH} levels deep, which is the limit"
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=too_deep, problem_mark=event.start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(node, yaml.CollectionNode) and not isinstance(event, yaml.AliasEvent):
            parts = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            # A collection that has no extent yet holds an alias of itself.
            inside = [
                (1, 1) if part.id == "scalar" else self._extents.get(part, (0, _MAX_DEPTH)) for part in parts
            ]
            size = sum(size for size, _ in inside) + 1
            depth = max((depth for _, depth in inside), default=0) + 1
            if size > _MAX_VALUES or depth > _MAX_DEPTH:
                too_large = f"the model has over {_MAX_VALUES:,} values with its aliases, which is the limit"
                problem = too_deep if depth > _MAX_DEPTH else too_large
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
            self._extents[node] = size, depth
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^(~|null|)$"), ["~", "n", ""])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("^<<$"), ["<"])


def read_model(path: Path | str = MODEL_FILE) -> Star:
    """Read and check a model file, or the lateetl.yaml in a folder."""
    path = Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)
    document, content = _parse(path)
    try:
        return Star.of(Model.model_validate(content, context=Variables(path.parent)), path.parent)
    except ValidationError as error:
        mistakes = list(mistakes_in(error))
    except Mistake as mistake:
        mistakes = [mistake]
    raise ModelError("\n".join(dict.fromkeys(_located(path, document, each) for each in mistakes)))


def _parse(path: Path) -> tuple[yaml.Node, object]:
    try:
        loader = _TextLoader(path.read_bytes())
        if (document := loader.get_single_node()) is None:
            raise ModelError(f"{path} is empty. `lateetl init` drafts a model from your files")
        return document, loader.construct_document(document)
    except OSError as error:
        raise ModelError(
            f"{path}: {error.strerror}. Name the model with --model, or run `lateetl init`"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ModelError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ModelError(f"{path}: {error}. Save it as UTF-8") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        # PyYAML lets these through from a value that its tag or escape does not fit, such as `!!int a`.
        raise ModelError(f"{path} has a tag or an escape that cannot be read ({error})") from None


def mistakes_in(error: ValidationError) -> Iterator[Mistake]:
    details = error.errors()
    for detail in details:
        # The stray half of a split decimal(12,2) is explained by the message about its type.
        if not (detail["type"] == "extra_forbidden" and re.fullmatch(r"\d+\)", str(detail["loc"][-1]))):
            cause = detail.get("ctx", {}).get("error")
            yield Mistake(_message(detail), *detail["loc"], *getattr(cause, "place", ()))


def _message(detail: ErrorDetails) -> str:
    key = detail["loc"][-1] if detail["loc"] else "the model"
    match detail["type"]:
        case "value_error":
            return str(detail["ctx"]["error"])
        case "extra_forbidden":
            return f"{key!r} is not a key here. {choices(key, _keys_at(Model, detail['loc'][:-1]))}"
        case "missing":
            return f"{key} is required" + f". {_POLICIES}" * (key == "when_missing")
        case "literal_error":
            return f"{detail['input']!r} is not valid. Valid: {detail['ctx']['expected']}"
        case "model_type" | "dict_type":
            return f"{detail['input']!r} is not valid. Keys and their values are due here"
    return f"{detail['input']!r} is not valid. {detail['msg']}"


def _keys_at(annotation: Any, place: Sequence[str | int]) -> list[str]:
    """The keys of the declaration that a path through the model leads to."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return next((keys for inner in get_args(annotation) if (keys := _keys_at(inner, place))), [])
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    # The first step names an entry of the enclosing mapping, if there is one, and not a field.
    for step in (1, 0) if annotation is not Model else (0,):
        field = fields.get(str(place[step])) if step < len(place) else None
        if field and (keys := _keys_at(field.annotation, place[step + 1 :])):
            return keys
    return list(fields)


def _located(path: Path, node: yaml.Node, mistake: Mistake) -> str:
    line, steps = node.start_mark.line, []
    for step in mistake.place:
        if isinstance(node, yaml.MappingNode):
            entry = next(((key, value) for key, value in node.value if key.value == step), None)
        else:
            is_item = isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value)
            entry = (node.value[step],) * 2 if is_item else None
        if entry:
            line, node = entry[0].start_mark.line, entry[1]
            steps.append(str(step))
    return f"{path}, line {line + 1}: {'.'.join(steps) or 'the model'}: {mistake}"
