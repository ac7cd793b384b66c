"""Follows both sides of a connection, and hands each message to the session that it is about."""

import os
from collections.abc import Callable
from functools import partial

from agent_sidecar_protocol.framing import well_formed

from ..formats import jsonl
from ..formats.jsonl import Record, part, parts, string
from ..sessions.storage import Storage
from .agents import Agent
from .session import Session, reporting_failure
from .tap import Kind, Piece

_OPENINGS = ("session/new", "session/load", "session/resume", "session/fork")

_OnAnswer = Callable[[Record], None]


class _Side:
    """What the editor or the agent has sent. Each numbers its requests for itself."""

    def __init__(self) -> None:
        self.unfinished_line = bytearray()
        self.awaited: dict[str, _OnAnswer] = {}

    def lines(self, data: bytes) -> list[bytes]:
        self.unfinished_line += data
        if b"\n" not in data:
            return []
        *whole, rest = bytes(self.unfinished_line).split(b"\n")
        self.unfinished_line = bytearray(rest)
        return whole


class Connection:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._editor, self._agent = _Side(), _Side()
        self._program = Agent()
        self._deadline = 0.0
        """That of the piece in hand."""
        self._sessions: dict[str, Session] = {}

    def take(self, piece: Piece) -> None:
        self._deadline = piece.deadline
        is_editor = piece.kind is not Kind.FROM_AGENT
        sender, other = (self._editor, self._agent) if is_editor else (self._agent, self._editor)
        for message in filter(None, map(jsonl.parse, sender.lines(piece.data))):
            with reporting_failure():
                key, params = repr(message.get("id")), part(message, "params")
                if (method := string(message, "method")) is None:
                    if on_answer := other.awaited.pop(key, None):
                        on_answer(message)
                    continue
                if is_editor:
                    on_answer = self._from_editor(method, params)
                else:
                    on_answer = self._from_agent(method, params)
                if on_answer and "id" in message:
                    sender.awaited[key] = on_answer

    def save(self) -> None:
        for session in self._sessions.values():
            session.save()

    def close(self, deadline: float) -> None:
        self.take(Piece(Kind.FROM_AGENT, b"\n", deadline))  # its last line may lack one
        for session in self._sessions.values():
            session.close(deadline)

    def _from_editor(self, method: str, params: Record) -> _OnAnswer | None:
        session_id = string(params, "sessionId")
        if method == "initialize":
            return self._note_agent
        if method in _OPENINGS:
            if method == "session/load" and (session := self._sessions.get(session_id or "")):
                session.is_replaying = True
            return partial(self._note_opened, method, params)
        if not session_id:
            return None
        if method == "session/prompt":
            prompted = self._session(session_id, None, is_new=False)
            turn = prompted.begin(parts(params, "prompt"), self._deadline)
            return lambda answer: prompted.end(turn, answer, self._deadline)
        if method == "session/set_config_option" and (session := self._sessions.get(session_id)):
            spending = session.spending
            return lambda answer: spending.note(part(answer, "result"))
        return None

    def _from_agent(self, method: str, params: Record) -> _OnAnswer | None:
        if (session := self._sessions.get(string(params, "sessionId") or "")) is None:
            return None  # such as the replay of one that is being loaded
        if method == "session/update":
            session.update(part(params, "update"))
        elif method == "session/request_permission":
            session.note_permission_request(params)
            return partial(session.note_permission_answer, params)
        elif method == "terminal/output":
            return partial(session.note_terminal_output, string(params, "terminalId") or "")
        return None

    def _note_agent(self, answer: Record) -> None:
        name = string(part(answer, "result", "agentInfo"), "name") or ""
        self._program = Agent.named(name)

    def _note_opened(self, method: str, params: Record, answer: Record) -> None:
        result, asked_for = part(answer, "result"), string(params, "sessionId")
        if method == "session/load" and (session := self._sessions.get(asked_for or "")):
            session.note_reopened()
        if "error" not in answer and (session_id := string(result, "sessionId") or asked_for):
            cwd = string(params, "cwd")
            self._session(session_id, cwd, is_new=method == "session/new").spending.note(result)

    def _session(self, session_id: str, cwd: str | None, *, is_new: bool) -> Session:
        if (session := self._sessions.get(session_id)) is None:
            session = Session(self._storage, self._program, session_id, is_new=is_new)
            self._sessions[session_id] = session
        if cwd and "\0" not in cwd:
            session.cwd = os.path.abspath(well_formed(cwd))
        return session
