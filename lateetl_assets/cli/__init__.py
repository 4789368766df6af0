"""The lateetl command."""

from lateetl_assets.cli.main import main

__all__ = ["main"]
