"""The tables and views of a model."""
