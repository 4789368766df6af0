"""What users declare, its validation, and the tables that follow from it."""
