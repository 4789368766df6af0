"""docs/model.md lists the keys that the model has, and no others."""

import re

from lateetl_assets.model.json_schema import json_schema
from tests.scenarios import ROOT

# The sections that together give each declaration's keys. Any other declaration is a check's limits.
SECTIONS = {
    "Model": ["Top level"],
    "PublishedSchema": ["Published schema"],
    "Source": ["Source"],
    "Window": ["Window"],
    "Dimension": ["Dimension", "Any table"],
    "Fact": ["Fact", "Any table"],
    "OneSource": ["One of several sources"],
    "FactSource": ["One of several sources"],
    "Aliases": ["Aliases"],
    "Parent": ["Parent", "Policy"],
    "Values": ["Values", "Policy"],
    "Mapping": ["Mapping"],
    "DimensionColumn": ["Column"],
    "FactColumn": ["Column"],
    "Allocation": ["Allocation"],
    "DimensionReference": ["Reference", "Policy"],
    "FactReference": ["Reference", "Policy"],
    "GroupEntry": ["Group entry"],
    "FromColumn": ["Group entry"],
    "Calendar": ["Calendar"],
    "Codeset": ["Codeset", "Policy"],
    "Expectation": ["Expectation"],
    "Checks": ["Checks"],
    "Automation": ["Automation"],
    "TrinoWarehouse": ["Trino"],
    "StagingArea": ["Staging"],
}


def documented():
    _, *parts = re.split(r"^#+ (.*)\n", (ROOT / "docs/model.md").read_text(encoding="utf-8"), flags=re.M)
    return {
        (heading, key)
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
        for first_cell in re.findall(r"^\|([^|]*)\|", body, re.M)
        for key in re.findall(r"`(\w+)`", first_cell)
    }


def declared():
    """For each key of each declaration, the places where it may be listed."""
    schema = json_schema()
    return {
        f"{name}.{key}": {(section, key) for section in SECTIONS.get(name, ["Limits"])}
        for name, declaration in {"Model": schema, **schema["$defs"]}.items()
        for key in declaration["properties"]
    }


def test_every_key_is_listed():
    listed = documented()
    assert [key for key, places in declared().items() if not places & listed] == []


def test_every_listed_key_exists():
    assert documented() - set.union(*declared().values()) == set()
