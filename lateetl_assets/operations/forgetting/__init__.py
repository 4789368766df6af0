"""Where a member's personal data is kept, and redacting it."""
