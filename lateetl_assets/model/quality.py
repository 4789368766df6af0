"""What the model says about the quality of rows."""

from lateetl_assets.model.base import Declaration


class Expectation(Declaration):
    """A Great Expectations expectation, or a suite of them."""


class Checks(Declaration):
    """The thresholds of a table's checks."""
