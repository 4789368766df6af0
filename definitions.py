"""This repository's Dagster code location: the played examples, with the resources of resources/."""

import dagster as dg

from lateetl_assets import build_definitions
from resources import DATA, resources_for

# What plays each example.
COMMANDS = {
    "retail": "make demo",
    "clinical": "make demo",
    "flights": "make demo-flights",
}


def example(name: str) -> dg.Definitions:
    """The model is the copy beside the data, which the commands read too."""
    if (model := DATA / name / "lateetl.yaml").exists():
        return build_definitions(model, resources_for(name), name=name)
    advice = f"This example has not been played. Stop Dagster, and run `{COMMANDS[name]}`."
    return dg.Definitions([dg.AssetSpec([name, "not_played"], description=advice, group_name=name)])


defs = dg.Definitions.merge(
    *map(example, COMMANDS),
    # Each star is one step, so a process for each step would only add its start-up time.
    dg.Definitions(executor=dg.in_process_executor),
)
