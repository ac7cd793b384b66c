"""A recording proxy between an editor and an agent that speaks the Agent Client Protocol."""
