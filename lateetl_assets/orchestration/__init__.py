"""Dagster assets, sensors, checks, resources and the component."""
