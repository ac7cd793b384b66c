"""Files and locks. Nothing here knows what a session holds."""
