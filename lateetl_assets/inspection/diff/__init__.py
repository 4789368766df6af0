"""How a fact's counts and measures moved, and why."""
