"""Whole operations: load, replay, retract, model changes and clean-up."""
