"""Engines, SQL rendering, the lock, table definitions and format versions."""
