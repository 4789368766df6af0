"""Records become versions. Special and inferred members, groups and the calendar."""
