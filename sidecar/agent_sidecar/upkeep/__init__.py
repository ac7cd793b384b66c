"""Looking after a data directory: its size, its health, and projects that have moved."""
