"""A copy in a schema of PostgreSQL, which is kept current by what changed."""
