"""Tables, queries and frames."""
