"""A star-schema loader for data that arrives late."""

__version__ = "0.1.0"
