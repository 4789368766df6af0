"""This repository's Dagster code location: the examples' models, with the resources of resources/."""

from dataclasses import replace
from pathlib import Path

import dagster as dg

from lateetl_assets import Project, build_definitions
from lateetl_assets.model.reading import read_model
from resources import DATA, resources_for

EXAMPLES = Path(__file__).parent / "examples"


def example(name: str) -> dg.Definitions:
    star = replace(read_model(EXAMPLES / name), folder=DATA / name)
    return build_definitions(Project(star=star), resources_for(name), name=name)


defs = dg.Definitions.merge(
    example("retail"),
    example("flights"),
    example("clinical"),
    # Each star is one step, so a process for each step would only add its start-up time.
    dg.Definitions(executor=dg.in_process_executor),
)
