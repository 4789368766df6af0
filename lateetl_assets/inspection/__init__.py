"""Read-only questions: status, verify, explain, the report and the checks' measurements."""
