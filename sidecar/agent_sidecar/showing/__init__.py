"""How a conversation is shown: one model, and a renderer for each place where it is read."""
