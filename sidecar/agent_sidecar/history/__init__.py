"""What a session's events say: pages, messages, the digest, usage and the state of its last turn.

It needs only a `Database`, and never writes.
"""
