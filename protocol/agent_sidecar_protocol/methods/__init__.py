"""The declarations, one module a topic. The server has a module of handlers for each."""
