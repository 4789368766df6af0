"""The checks of each table. They read the warehouse; Dagster runs them as asset checks."""

from lateetl_assets.inspection.checks.catalogue import checks_of
from lateetl_assets.inspection.checks.check import Check, Measurement, deadlines, measure_all, next_turn

__all__ = ["Check", "Measurement", "checks_of", "deadlines", "measure_all", "next_turn"]
