"""A turn, and the scopes inside it. A subagent's work is a turn again."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, Literal, Self

import agent_sidecar_protocol as wire

from ..._content import text_of
from ..._conversation import as_title
from ...framing import to_json
from . import subagents
from .log import Log, event, new_id


class _Scope:
    """Entered once. Leaving it records how it went, and lets any exception through."""

    _state: Literal["new", "open", "left"] = "new"

    def __enter__(self) -> Self:
        if self._state != "new":
            raise RuntimeError(f"this {type(self).__name__} has been entered before")
        self._state = "open"
        self._begin()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._state = "left"
        self._end(error)

    def _begin(self) -> None:
        pass

    def _end(self, error: BaseException | None) -> None:
        raise NotImplementedError

    def _require_open(self) -> None:
        if self._state != "open":
            raise RuntimeError(f"use this {type(self).__name__} inside its `with` block")


class Turn(_Scope):
    """One prompt and all that follows from it.

    `session` is its session's id. `agent` is a subagent's name, and None in the session's own turn.
    Set `output` to give a subagent's parent a structured result.
    """

    def __init__(
        self,
        log: Log,
        id: str,
        agent: str | None,
        begin: Callable[[Turn], None],
        end: Callable[[Turn, str], None],
    ) -> None:
        self.id, self.session, self.agent = id, log.session, agent
        self._log, self._on_begin, self._on_end = log, begin, end
        self._output: Any = None
        self._running: dict[Future[None], int] = {}
        """For each call that is under way: its end, and the thread that entered it."""

    @property
    def output(self) -> Any:
        return self._output

    @output.setter
    def output(self, value: Any) -> None:
        self._output = _as_json(value)

    def history(
        self, format: wire.MessageFormat | None = None, max_bytes: int | None = None
    ) -> wire.Messages:
        """What to send to the model. With a `format`, `messages` is in that API's shape."""
        return self._log.history(format, max_bytes)

    def assistant(self) -> Reply:
        """A scope for one answer of the model."""
        self._require_open()
        return Reply(self)

    def tool(self, name: str, arguments: Any = None, id: str | None = None) -> ToolCall:
        """A scope for a call that no `Reply` has named. Entering it puts the call on disk."""
        self._require_open()
        return ToolCall(self, name, arguments, id)

    def _begin(self) -> None:
        self._on_begin(self)

    def _end(self, error: BaseException | None) -> None:
        # The end checkpoint must come after the last tool's work.
        this_thread = threading.get_ident()
        wait([end for end, thread in self._running.copy().items() if thread != this_thread])
        outcome = _by_cause(error, "completed", "failed", "aborted")
        ending = {"outcome": outcome, "error": error and _describe(error), "output": self.output}
        self._log.append(event("turn_end", ending, self.id))
        self._on_end(self, outcome)


class Reply(_Scope):
    """One answer of the model. Leaving the scope stores it whole, with its calls, in one write.

    `text` is what was written so far, and `tools` are the calls that it asks for.
    """

    def __init__(self, turn: Turn) -> None:
        self.tools: list[ToolCall] = []
        self._turn, self._id = turn, new_id()
        self._pieces: list[str] = []
        self._is_stored = False

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def write(self, text: str) -> None:
        """Add to the answer. It is on disk when this returns."""
        self._require_open()
        if text:
            piece = {"messageId": self._id, "content": text}
            # Ids in a row share a page of their index, which random ones would scatter over.
            in_order = f"{self._id}:{len(self._pieces):06}"
            self._turn._log.append(event("message_delta", piece, self._turn.id, in_order))
            self._pieces.append(text)

    def reasoning(
        self,
        text: str,
        *,
        provider: str | None = None,
        signature: str | None = None,
        id: str | None = None,
        redacted: bool | None = None,
    ) -> None:
        """Store a whole block of thought, before the text. See `ReasoningPayload`."""
        proof = {"provider": provider, "signature": signature, "id": id, "redacted": redacted}
        self._append("reasoning", {"content": text, **proof})

    def usage(
        self,
        *,
        input: int = 0,
        output: int = 0,
        cache_read: int | None = None,
        cache_write: int | None = None,
        cost: float | None = None,
        model: str | None = None,
    ) -> None:
        """Store what the request used. `input` leaves out the cached tokens."""
        tokens = {"inputTokens": input, "outputTokens": output}
        cached = {"cacheReadTokens": cache_read, "cacheWriteTokens": cache_write}
        self._append("provider_usage", {"model": model, **tokens, **cached, "cost": cost})

    def tool(self, name: str, arguments: Any = None, id: str | None = None) -> ToolCall:
        """Name a call that the model asks for. Enter it once this scope has been left."""
        self._require_open()
        self.tools.append(ToolCall(self._turn, name, arguments, id, self))
        return self.tools[-1]

    def _append(self, type: str, payload: dict[str, Any]) -> None:
        self._require_open()
        self._turn._log.append(event(type, payload, self._turn.id))

    def _end(self, error: BaseException | None) -> None:
        if error:
            self.tools.clear()
            # What was written stays partial, so the turn is still open for another try.
            return
        stop = "tool_use" if self.tools else "stop"
        said = {"role": "assistant", "content": self.text, "stopReason": stop}
        calls = (call._event for call in self.tools)
        self._turn._log.append(event("message", said, self._turn.id, self._id), *calls)
        self._is_stored = True


class ToolCall(_Scope):
    """One call of a tool, which is on disk before the body of its `with` runs."""

    def __init__(
        self, turn: Turn, name: str, arguments: Any, id: str | None, reply: Reply | None = None
    ) -> None:
        self.id, self.name = id or f"call_{new_id()}", name
        self.arguments: Any = {} if arguments is None else _as_json(arguments)
        self._turn, self._log, self._reply = turn, turn._log, reply
        asked = {"id": self.id, "name": name, "arguments": _as_json(self.arguments)}
        self._event = event("tool_call", asked, turn.id)
        self._before: dict[Path, bytes | None] = {}
        self._result: tuple[Any, str] = "", "ok"
        self._ended: Future[None] = Future()
        self._ended.set_running_or_notify_cancel()  # so that no waiter can cancel it

    def edit(self, path: str | os.PathLike[str]) -> None:
        """Name a file before changing it, so that the change is stored as this call's.

        A relative path starts at the workspace, if there is one.
        """
        self._require_open()
        whole = Path(self._log.workspace or Path.cwd(), path).resolve()
        self._before.setdefault(whole, _content_of(whole))

    def result(self, output: Any, *, error: bool = False) -> None:
        """Set what the model is told: text, a list of content blocks, or any other JSON value."""
        self._require_open()
        self._result = "null" if output is None else _as_json(output), "error" if error else "ok"

    def subagent(
        self,
        agent: str,
        task: str,
        *,
        tools: Sequence[Any] = (),
        output_schema: Any = None,
        fork: bool = False,
    ) -> Turn:
        """A scope for a subagent's turn, whose answer becomes this call's result.

        With `fork` it begins with this session's history.
        """
        self._require_open()
        init = {"agent": agent, "task": task, "tools": list(tools), "outputSchema": output_schema}

        def begin(turn: Turn) -> None:
            title = title_of(task) or agent
            log = subagents.start(self._log, self._turn.id, self.id, agent, title, fork=fork)
            turn._log, turn.session = log, log.session
            prompt = event("message", {"role": "user", "content": task}, turn.id)
            try:
                log.append(event("session_init", init, turn.id), prompt)
            except BaseException:
                log.let_go()
                raise

        def end(turn: Turn, outcome: str) -> None:
            try:
                told = subagents.deliver(turn._log, outcome)
            finally:
                turn._log.let_go()
            output = None if told.output is None else to_json(told.output)
            answer = "\n\n".join(filter(None, [told.error, told.summary, output]))
            self._result = answer, "ok" if outcome == "completed" else "error"

        return Turn(self._log, new_id(), agent, begin, end)

    def _begin(self) -> None:
        if self._reply and not self._reply._is_stored:
            self._state = "new"
            raise RuntimeError("a reply's call is on disk, and may run, once the reply has ended")
        self._turn._running[self._ended] = threading.get_ident()
        try:
            self._turn._require_open()
            if self._reply is None:
                self._log.append(self._event)
        except BaseException:
            self._let_turn_end()
            raise

    def _end(self, error: BaseException | None) -> None:
        try:
            self._store_outcome(error)
        finally:
            self._let_turn_end()

    def _let_turn_end(self) -> None:
        del self._turn._running[self._ended]
        self._ended.set_result(None)

    def _store_outcome(self, error: BaseException | None) -> None:
        output, status = self._result
        if error:
            output, status = _describe(error), _by_cause(error, "ok", "error", "interrupted")
        answer = {"toolCallId": self.id, "name": self.name, "status": status, "output": output}
        try:
            for path, before in self._before.items():
                self._store_edit(path, before, _content_of(path))
        finally:
            self._log.append(event("tool_result", answer, self._turn.id))

    def _store_edit(self, path: Path, before: bytes | None, after: bytes | None) -> None:
        if before != after:
            edit = wire.FileEdit(
                turn_id=self._turn.id,
                tool_call_id=self.id,
                file_path=str(path),
                kind="create" if before is None else "delete" if after is None else "edit",
                before_content=before,
                after_content=after,
            )
            self._log.send(wire.StoreFileEdit(session=self._log.session, edit=edit))


def title_of(prompt: Any) -> str:
    return as_title(text_of(prompt))


def _by_cause(error: BaseException | None, fine: str, failed: str, stopped: str) -> str:
    """Ctrl-C, a cancelled task and an exit are no failures: they are no `Exception`."""
    return fine if error is None else failed if isinstance(error, Exception) else stopped


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _as_json(value: Any) -> Any:
    """A copy that later changes do not reach. It fails at once, where the host can still react."""
    return json.loads(to_json(value))


def _content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
