"""A session that this host runs, and what a killed host left unfinished in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

import agent_sidecar_protocol as wire

from .._connection import log as logger
from . import subagents
from .log import Log, event, new_id
from .turns import Turn, title_of

_CONVERSATION = ("message", "tool_call", "tool_result")


class Session:
    """A session that is created or resumed, open and owned for the length of a `with` block."""

    def __init__(self, log: Log, title: str | None, entered: dict[str, object]) -> None:
        """`entered` names the client's sessions that are inside their block."""
        self.id = log.session
        self._log, self._title, self._entered = log, title, entered
        self._claimed: dict[str, Log] = {}
        self._may_recover = False

    def __enter__(self) -> Self:
        if self._entered.setdefault(self.id, mark := object()) is not mark:
            message = f"this host is running session {self.id!r}"
            raise wire.SidecarError(wire.ErrorKind.ALREADY_CLAIMED, message)
        try:
            self._open(self._title)
            self._log.own()
        except BaseException:
            del self._entered[self.id]
            raise
        self._may_recover = True
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as held:
            held.callback(self._entered.pop, self.id)
            for log in (self._log, *self._claimed.values()):
                held.callback(log.let_go)
            self._claimed.clear()

    def turn(self, prompt: Any, id: str | None = None) -> Turn:
        """A scope for a new turn. `prompt` is text or a list of content blocks."""

        def begin(turn: Turn) -> None:
            self._may_recover = False
            if not self._title and (title := title_of(prompt)):
                self._open(title)  # which never replaces a title
                self._log.close()
                self._title = title
            self._log.append(event("message", {"role": "user", "content": prompt}, turn.id))
            try:
                self._log.checkpoint(turn.id, "start")
            except wire.SidecarError as error:
                ending = {"outcome": "failed", "error": error.message}
                self._log.append(event("turn_end", ending, turn.id))
                raise

        return Turn(self._log, id or new_id(), None, begin, self._end_own)

    def recover(self, *, force: bool = False) -> Iterator[Turn]:
        """The turns that a killed host left unfinished. Enter each, and go on with it.

        Subagents come before their parents, so a parent's history has their answers. A call that
        had no result is never run again: the model is told that it was interrupted. A turn that
        was recovered three times in vain is left alone, unless `force` is set.
        """
        if not self._may_recover:
            raise RuntimeError("recover once, inside the session's block and before any new turn")
        self._may_recover = False
        plan = self._log.send(wire.GetRestorePlan(session=self.id, force=force))
        for skipped in plan.skipped:
            if skipped.reason == "too_many_attempts":
                logger.warning("session %r is not recovered again without force", skipped.session)
        if not plan.restore and not plan.undelivered:
            return iter(())
        plan = self._log.send(wire.ClaimRestore(session=self.id, claim_id=new_id(), force=force))
        for ended in plan.undelivered:
            child = self._hold(ended.session)
            subagents.deliver(child, ended.reason)
            self._claimed.pop(child.session).let_go()
        own = [entry for entry in plan.restore if entry.session == self.id]
        children = [entry for entry in reversed(plan.restore) if entry.session != self.id]
        return iter([self._resumed(entry) for entry in (*children, *own)])

    def history(
        self, format: wire.MessageFormat | None = None, max_bytes: int | None = None
    ) -> wire.Messages:
        """What to send to the model. With a `format`, `messages` is in that API's shape."""
        return self._log.history(format, max_bytes)

    def fork(self, at: Turn | wire.Turn | str | None = None, id: str | None = None) -> str:
        """Copy the session through a turn, or whole. Returns the copy's id. Turns keep theirs."""
        turns = self._log.send(wire.ListTurns(session=self.id))
        request = wire.ForkSession(
            session=self.id,
            new_session=id,
            through_turn_id=None if at is None else _id_of(at),
            turn_id_mapping={turn.turn_id: turn.turn_id for turn in turns},
        )
        forked: wire.Forked = self._log.send_once(request)
        return forked.session

    def rewind(
        self, to: Turn | wire.Turn | str, at: wire.TurnEdge = "end", *, force: bool = False
    ) -> wire.Rewound:
        """Take files and conversation back to the end of a turn, or to its start."""
        request = wire.Rewind(session=self.id, turn_id=_id_of(to), at=at, force=force)
        rewound: wire.Rewound = self._log.send_once(request)
        return rewound

    def _open(self, title: str | None) -> None:
        cwd = str(self._log.workspace) if self._log.workspace else None
        self._log.send(wire.OpenSession(session=self.id, title=title, cwd=cwd))

    def _hold(self, child: str) -> Log:
        log = self._log._replace(session=child)
        log.take_up()
        self._claimed[child] = log
        return log

    def _resumed(self, entry: wire.RestoreEntry) -> Turn:
        is_own = entry.session == self.id
        log = self._log if is_own else self._hold(entry.session)
        last = log.newest(*_CONVERSATION)
        turn_id = (last and last.turn_id) or new_id()
        if not is_own:
            agent = entry.init.get("agent") if isinstance(entry.init, dict) else None
            return Turn(log, turn_id, agent or "", lambda _: None, self._end_child)
        # If the kill came before the first checkpoint, nothing has run yet and this one stands in.
        if last and last.type == "message" and last.payload.get("role") == "user":
            log.checkpoint(turn_id, "start")
        return Turn(log, turn_id, None, lambda _: None, self._end_own)

    def _end_own(self, turn: Turn, outcome: str) -> None:
        self._log.checkpoint(turn.id, "end")

    def _end_child(self, turn: Turn, outcome: str) -> None:
        subagents.deliver(self._claimed[turn.session], outcome)
        self._claimed.pop(turn.session).let_go()


def _id_of(turn: Turn | wire.Turn | str) -> str:
    if isinstance(turn, wire.Turn):
        return turn.turn_id
    return turn if isinstance(turn, str) else turn.id
