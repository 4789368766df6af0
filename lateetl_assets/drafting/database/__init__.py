"""A model drafted from a database's own types and keys."""
