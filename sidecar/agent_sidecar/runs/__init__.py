"""Starting, resuming and restoring the runs of a session."""
