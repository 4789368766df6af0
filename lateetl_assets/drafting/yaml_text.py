"""A model's YAML, written line by line so that each line can have a remark."""

from collections.abc import Iterable, Iterator, Mapping
from textwrap import indent

import yaml

from lateetl_assets.model.variables import overridable

_WIDTH = 10_000


def model_yaml(preface: str, landing: str | None, sections: Mapping[str, list[str]]) -> str:
    places = {"warehouse": "warehouse.duckdb", "landing": landing}
    top = [
        yaml_line(key, overridable(f"LATEETL_{key.upper()}", place)) for key, place in places.items() if place
    ]
    top.append(yaml_line("timezone", "UTC", "of times that have no offset, and of the calendar"))
    blocks = [yaml_block(name, lines) for name, lines in sections.items() if lines]
    return "\n".join([preface, "".join(top), *blocks])


def left_out_lines(reasons: Mapping[str, str]) -> Iterator[str]:
    return (f"# {header!r} is left out, because {reason}\n" for header, reason in reasons.items())


def yaml_block(name: str, lines: Iterable[str]) -> str:
    return f"{_flow(name)}:\n{indent(''.join(lines), '  ')}"


def yaml_line(name: str, value: object, remark: str = "") -> str:
    printable = "".join(char if char.isprintable() else " " for char in remark)
    return f"{_flow(name)}: {_flow(value)}" + f"  # {printable}" * bool(remark) + "\n"


def _flow(value: object) -> str:
    """YAML on one line, quoted where it must be."""
    return yaml.dump(
        [value], Dumper=_OneLine, default_flow_style=True, sort_keys=False, allow_unicode=True, width=_WIDTH
    )[1:-2]


class _OneLine(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
