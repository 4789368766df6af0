"""Whole operations: load, replay, retract, forget, adopt, backup, move and maintain."""
