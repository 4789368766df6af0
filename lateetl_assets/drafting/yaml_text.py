"""YAML that is written line by line, so that each line can have a remark."""

from collections.abc import Iterable
from textwrap import indent

import yaml

_WIDTH = 10_000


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
