"""Tells the story of a fact or a member: where it came from, what it waited for, and what became of it."""

from lateetl_assets.inspection.explain.search import explain
from lateetl_assets.inspection.explain.story import Explanation

__all__ = ["Explanation", "explain"]
