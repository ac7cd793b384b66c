"""Stores the turns of one of the agent's sessions, each between its two checkpoints."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from agent_sidecar_protocol import NewEvent, SidecarError
from agent_sidecar_protocol._content import text_of
from agent_sidecar_protocol.framing import well_formed
from agent_sidecar_protocol.limits import check_json

from ..captured import health, reading, turns
from ..formats.jsonl import Record, part, string
from ..sessions.storage import Storage
from ..store import appending, bookmarks, captures, contents, events
from ..store.database import Database
from ..store.failures import explain
from ..support import processes
from .agents import Agent
from .calls import as_content
from .failures import warn
from .spending import Spending
from .turn import Turn

_OUTCOMES = {"cancelled": "aborted", "refusal": "failed"}
_warn_unless_repeated = lru_cache(maxsize=1)(warn)


@contextmanager
def reporting_failure() -> Iterator[None]:
    """One failure costs one step of the recording."""
    try:
        yield
    except Exception as error:
        known = explain(error)  # any other's text may quote the conversation
        cause = known.message if known else f"a fault in agent-sidecar: {type(error).__name__}"
        _warn_unless_repeated(f"could not record: {cause}", known.kind if known else "proxy")


class Session:
    """Nothing is stored before its first prompt, since editors open sessions that go unused."""

    def __init__(self, storage: Storage, agent: Agent, own_id: str, *, is_new: bool) -> None:
        self.cwd: str | None = None
        self.is_replaying = False
        self.spending = Spending(is_new=is_new, has_running_totals=agent.tool == "copilot")
        self._storage, self._agent, self._own_id, self._is_new = storage, agent, own_id, is_new
        self._name = self._id = ""
        self._terminals: dict[str, str] = {}
        self._latest: Turn | None = None
        """It takes the updates, also those that come after its answer."""
        self._unsaved: dict[Turn, None] = {}
        self._kept_open = ExitStack()

    def begin(self, prompt: list[Record], deadline: float) -> Turn:
        earlier = self._latest
        self._set_latest(None)
        self.save()
        self._name = self._name or self._agent.name_for(self._storage, self._own_id, self._is_new)
        told = turns.Prompt(
            tool=self._agent.tool,
            session=self._name,
            cwd=self.cwd or os.getcwd(),
            text=well_formed(text_of(prompt)),
            process=processes.of_this_process(),
            by_proxy=True,
            deadline=deadline,
        )
        begun = turns.begin(self._storage, told)
        if begun.failure:
            warn(f"this turn has no checkpoint: {begun.failure.message}", begun.failure.kind)
        else:
            health.note_capture(self._storage.data_dir.root, health.PROXY)
        self._id, turn = begun.session, Turn(begun.turn, self._terminals)
        if earlier and not earlier.is_over:
            earlier.hand_calls_to(turn)
        content = as_content(prompt)
        try:
            content = turns.without_erased(self._storage, content)
        except SidecarError as error:
            warn(f"this prompt is stored as it was sent: {error.message}", error.kind)
        turn.add(events.MESSAGE, {"role": "user", "content": content})
        self._set_latest(turn)
        self._kept_open.enter_context(self._storage.sessions.borrowed(self._id))
        self.save()
        return turn

    def end(self, turn: Turn, answer: Record, deadline: float) -> None:
        result = part(answer, "result")
        if used := self.spending.of_turn(part(result, "usage")):
            turn.add(events.USAGE, used)
        if "error" in answer:
            turn.end("failed", string(part(answer, "error"), "message"))
        else:
            turn.end(_OUTCOMES.get(string(result, "stopReason") or "", "completed"))
        self._finish(turn, deadline)

    def update(self, update: Record) -> None:
        self.spending.note(update)
        if self._latest and not self.is_replaying:
            self._changing(self._latest).update(update)

    def note_permission_request(self, request: Record) -> None:
        if turn := self._latest:
            self._changing(turn).ask_permission(request)

    def note_permission_answer(self, request: Record, answer: Record) -> None:
        if turn := self._latest:
            call = {"toolCallId": part(request, "toolCall").get("toolCallId")}
            given = part(answer, "result", "outcome") or {"error": answer.get("error")}
            self._changing(turn).add("permission_response", call | given)

    def note_terminal_output(self, terminal: str, answer: Record) -> None:
        if output := string(part(answer, "result"), "output"):
            self._terminals[terminal] = output

    def note_reopened(self) -> None:
        """An agent may go on replaying after it has answered, so only a prompt ends that."""
        self.is_replaying = False
        if self._latest and self._latest.is_over:
            self._set_latest(None)

    def save(self) -> None:
        """What cannot be stored now, as on a full disk, is tried again the next time."""
        with reporting_failure():
            new = {turn: unsaved for turn in self._unsaved if (unsaved := turn.unsaved())}
            if new and self._storage.data_dir.exists(self._id):
                with self._storage.sessions.writing(self._id) as db:
                    for turn, unsaved in new.items():
                        if captures.turn_of(db, turn.id) == turn.id:  # or the transcript has it all
                            _store(db, unsaved)
            for turn in new:
                turn.mark_saved()
            self._unsaved.clear()

    def close(self, deadline: float) -> None:
        """The agent has gone."""
        if (turn := self._latest) and not turn.is_over:
            turn.end("aborted", "the agent exited")
            self._finish(turn, deadline)
        self._set_latest(None)
        self.save()

    def _changing(self, turn: Turn) -> Turn:
        self._unsaved[turn] = None
        return turn

    def _set_latest(self, turn: Turn | None) -> None:
        if self._latest:
            self._changing(self._latest).close_passage("stop")
        self._latest = turn and self._changing(turn)

    def _finish(self, turn: Turn, deadline: float) -> None:
        self._changing(turn)
        self.save()
        if turn is not self._latest:
            return  # the next prompt has ended it
        with reporting_failure(), self._kept_open:
            if time.monotonic() < deadline:
                turns.end(self._storage, self._id, transcript=self._imported_from(), by_proxy=True)
            else:  # a checkpoint now might take the user's own changes for the agent's
                turns.leave(self._storage, self._id, by_proxy=True)
            reading.catch_up(self._storage, self._id)

    def _imported_from(self) -> str | None:
        """The transcript, if an import has found it and no hook has named it."""
        with self._storage.sessions.transaction(self._id, write=False) as db:
            capture, bookmark = captures.read(db), bookmarks.read(db, self._id)
        return bookmark.source if bookmark and capture and not capture.transcript else None


def _store(db: Database, new: list[NewEvent]) -> None:
    for event in new:
        try:
            check_json(event.payload)
            [sequence] = appending.append(db, [event])
            is_of_call = event.type in (events.TOOL_CALL, events.TOOL_RESULT)
            if is_of_call and events.payload_of(db, sequence) != event.payload:
                events.set_payload(db, sequence, event.payload)  # amended after it had finished
                contents.sweep(db)
        except (ValueError, RecursionError):  # such as a number that JSON cannot hold
            _warn_unless_repeated(f"could not record: a {event.type} cannot be stored as JSON")
