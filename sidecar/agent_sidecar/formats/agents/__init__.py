"""The transcripts of coding agents: one module for each agent, and what they share."""
