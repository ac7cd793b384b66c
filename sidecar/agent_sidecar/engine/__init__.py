"""The one dispatcher behind every front door: queues, group commit, hooks, notices and upkeep.

It knows nothing of JSON-RPC or of stdio.
"""
