"""Measurements of lateetl, as whole processes. `python -m benchmarks --help` lists them."""
