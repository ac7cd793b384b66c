"""Drives a spawned sidecar over raw pipes, and looks at the files that it leaves."""

from .disk import files_under, integrity, query, write_lock
from .process import SERVE, Gone, Refused, Sidecar, check, frame, freeze, outcome, request
from .session import Session, b64, edit, event, local_turn
from .waiting import PATIENCE, next_millisecond, wait_until

__all__ = [
    "PATIENCE",
    "SERVE",
    "Gone",
    "Refused",
    "Session",
    "Sidecar",
    "b64",
    "check",
    "edit",
    "event",
    "files_under",
    "frame",
    "freeze",
    "integrity",
    "local_turn",
    "next_millisecond",
    "outcome",
    "query",
    "request",
    "wait_until",
    "write_lock",
]
