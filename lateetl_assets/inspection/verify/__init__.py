"""Recomputes the warehouse's promises from its tables. No stored count is taken on trust."""

from lateetl_assets.inspection.verify.verification import RULES, Verification, verify

__all__ = ["RULES", "Verification", "verify"]
