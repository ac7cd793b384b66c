"""Erasing a text from every place in the data directory, and scanning them for secrets."""
