"""A session's life. Nothing here knows JSON-RPC or SQL."""
