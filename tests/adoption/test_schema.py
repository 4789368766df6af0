import json
import re

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from lateetl_assets.cli import main
from tests.scenarios import ROOT, all_scenarios

MODELS = {
    **{
        str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
        for path in ROOT.glob("examples/*/lateetl.yaml")
    },
    **{
        scenario.name: found[1]
        for scenario in all_scenarios()
        if "# exits 2" not in scenario.text
        and (found := re.search(r"`lateetl.yaml`:\n+```\w*\n(.*?)^```", scenario.text, re.M | re.S))
    },
}


class EditorLoader(yaml.SafeLoader):
    """YAML 1.2, in which dates and words such as `off` are text."""


EditorLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
EditorLoader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value, node.value)
)


@pytest.fixture(scope="module")
def schema():
    printed = json.loads(CliRunner().invoke(main, ["schema"]).output)
    Draft202012Validator.check_schema(printed)
    return printed


def errors(schema, text):
    model = json.loads(json.dumps(yaml.load(text, EditorLoader)))
    return [f"{each.json_path}: {each.message}" for each in Draft202012Validator(schema).iter_errors(model)]


def test_the_examples_and_the_manuals_models_are_valid(schema):
    assert "examples/retail/lateetl.yaml" in MODELS
    assert {name: found for name, text in MODELS.items() if (found := errors(schema, text))} == {}


@pytest.mark.parametrize(
    ("right", "wrong"), [("when_missing: infer", "when_missing: guess"), ("grain:", "grian:")]
)
def test_a_mistake_is_not(schema, right, wrong):
    assert errors(schema, MODELS["examples/retail/lateetl.yaml"].replace(right, wrong))
