"""Scopes that record a host's sessions, turns, replies, tool calls and subagents."""
