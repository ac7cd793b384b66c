"""One portable file with a session, its children and its files, and the ways back from it."""
