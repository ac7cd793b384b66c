"""Each agent's own form of a session. Every module has a `write` that takes a `NewSession`."""
