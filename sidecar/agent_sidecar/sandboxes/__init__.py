"""The places where an agent's tools work: who owns each, and what becomes of it."""
