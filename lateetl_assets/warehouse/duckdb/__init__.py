"""A warehouse in one DuckDB file."""
