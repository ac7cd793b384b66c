"""What the readers of all agents share: turning a growing log of records into a session."""
