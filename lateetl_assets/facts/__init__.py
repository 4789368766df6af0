"""Rows get keys and states: the queue, supersession and re-keying."""
