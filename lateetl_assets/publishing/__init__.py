"""Copies of the public tables, for readers."""
