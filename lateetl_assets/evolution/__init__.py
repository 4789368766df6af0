"""Model changes: what differs, what would break, the plan, and applying it."""
