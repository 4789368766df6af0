"""From the cells of a source to typed fields."""
