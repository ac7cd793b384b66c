"""Serving the history to an agent over the Model Context Protocol, read-only."""
