"""All SQL. Functions take a `Database` and never commit, so that many can share a transaction."""
