"""The transcripts of coding agents: one module for each agent."""
