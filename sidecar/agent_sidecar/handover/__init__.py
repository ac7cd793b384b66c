"""Writing a conversation as a new session of an agent, so that it can go on there."""
