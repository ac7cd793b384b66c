"""Writing a conversation as a new session of an agent, so that it can go on there."""

TOOLS = ("claude-code", "codex", "gemini", "opencode", "pi", "copilot")

MAX_BYTES = 300_000
"""Of text as JSON. At 3 or 4 bytes to a token, that leaves room in a window of 128,000."""
