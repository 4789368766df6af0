"""The model that a project starts with when there are no files to draft one from."""

from pathlib import Path


def starter_model() -> str:
    return Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8")
