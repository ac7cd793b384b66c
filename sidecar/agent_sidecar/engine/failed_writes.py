"""Notified writes that failed, kept for the next `sidecar/whenIdle`."""

from __future__ import annotations

import threading

import agent_sidecar_protocol as wire

from .errors import readable_message

_MAX_REMEMBERED = 1000


class FailedWrites:
    def __init__(self) -> None:
        self._failures: list[tuple[int, wire.WriteFailed]] = []
        self._omitted: dict[str | None, int] = {}
        self._lock = threading.Lock()

    def add(
        self, number: int, call: str, session: str | None, error: wire.SidecarError
    ) -> wire.WriteFailed:
        """`number` is the write's place among the messages received. Returns its notice."""
        failure = wire.WriteFailed(
            call=call,
            session=session,
            code=error.kind.code,
            kind=error.kind.value,
            message=readable_message(error),
        )
        with self._lock:
            if len(self._failures) < _MAX_REMEMBERED:
                self._failures.append((number, failure))
            else:
                self._omitted[failure.session] = self._omitted.get(failure.session, 0) + 1
        return failure

    def take(self, session: str | None, before: int) -> wire.Idle:
        def is_due(number: int, failure: wire.WriteFailed) -> bool:
            return number < before and session in (None, failure.session)

        with self._lock:
            due = sorted((entry for entry in self._failures if is_due(*entry)), key=lambda e: e[0])
            self._failures = [entry for entry in self._failures if not is_due(*entry)]
            sessions = list(self._omitted) if session is None else [session]
            omitted = sum(self._omitted.pop(name, 0) for name in sessions)
        return wire.Idle(failures=[failure for _, failure in due], omitted=omitted)
