"""The readers of file formats. Each hands batches of untyped rows to the staging."""
