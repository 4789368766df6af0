"""One module for each kind of source. Each hands batches of untyped rows to the staging."""
