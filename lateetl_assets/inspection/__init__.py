"""Read-only questions: status, verify, explain, diff, the checks and the report."""
