"""Great Expectations on staged rows. Only `validator` imports it."""
