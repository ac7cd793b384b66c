"""Session storage for agent SDKs. Each module needs the extra of its name."""
