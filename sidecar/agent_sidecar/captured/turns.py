"""Beginning and ending the turns of a session that an agent runs."""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import psutil

from agent_sidecar_protocol import ErrorKind, SidecarError, TurnEdge
from agent_sidecar_protocol._conversation import as_title

from ..rewind import checkpointing
from ..sessions import opening
from ..sessions.storage import Storage
from ..store import captures, checkpoints, summary
from ..store.bookmarks import session_of
from ..store.captures import Capture, Mark
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import clock, layout
from ..support.processes import Identity, is_alive
from ..workspace.survey import Limits

LIMITS = Limits(files=100_000, new_bytes=2**30)

_KEPT_PROMPT_LENGTH = 2000
_MOST_NAMED = 20
_SAME_EVENT = 2_000_000
"""Two hooks for one event start within this many microseconds of each other."""
_STEERING_BEGINS_A_TURN = ("codex",)
"""These run the hook for a prompt in mid-turn when they deliver it. Others do when it is typed."""
_TAIL_BYTES = 2**20


@attrs.frozen(kw_only=True)
class Prompt:
    tool: str
    session: str
    """The agent's own id for it."""
    cwd: str
    text: str = ""
    turn: str | None = None
    """The agent's own id for the turn, if it gives one."""
    transcript: str | None = None
    process: Identity | None = None
    """The one whose exit ends the turn."""
    by_proxy: bool = False
    deadline: float = math.inf
    """By `time.monotonic`, when the agent gets the prompt whether or not there is a checkpoint."""
    at: int = attrs.Factory(clock.now)


@attrs.frozen
class Begun:
    session: str
    turn: str
    """The stand-in's id. `captures.turn_of` follows it to the turn that takes its place."""
    failure: SidecarError | None = None
    """Why the turn has no start checkpoint."""
    has_notice: bool = False
    """Whether `take_notice` has something to tell. Taken sooner, a kill could lose it."""


def without_erased(storage: Storage, value: Any) -> Any:
    """A JSON value as an import would store it, with a marker for each text that was erased."""
    if not layout.FINGERPRINTS.at(root := storage.data_dir.root).exists():
        return value
    from ..support.fingerprints import Fingerprints  # a hook loads only what it needs

    return Fingerprints(root).erase_within(value)


def begin(storage: Storage, prompt: Prompt) -> Begun:
    """Make the turn, and take its start checkpoint. Told twice of one prompt, it acts once."""
    session = session_of(prompt.tool, prompt.session)
    try:
        prompt = attrs.evolve(prompt, text=without_erased(storage, prompt.text))
    except SidecarError:  # a damaged fingerprint must not cost the turn its checkpoint
        prompt = attrs.evolve(prompt, text="")
    if not storage.data_dir.exists(session):
        if _is_side_request(prompt):
            return Begun(session, "")
        title = as_title(prompt.text) or None
        wanted = Summary(id=session, host=prompt.tool, cwd=prompt.cwd, title=title)
        opening.create_session(storage.data_dir, wanted)
    with storage.sessions.borrowed(session):
        with storage.sessions.transaction(session, write=True) as db:
            capture = _note_session(db, session, prompt)
            workspace, has_notice = (
                capture.workspace,
                bool(capture.put_back or capture.brought_back),
            )
            steered = None
            if found := captures.last_mark(db):
                turn_id, last = found
                if _is_told_again(last, prompt):
                    return Begun(session, last.key, has_notice=has_notice)
                if _is_in_mid_turn(last, prompt):
                    if prompt.tool not in _STEERING_BEGINS_A_TURN:
                        last.agents_id, last.queued = prompt.turn, prompt.text[:_KEPT_PROMPT_LENGTH]
                        captures.set_mark(db, turn_id, last)
                        return Begun(session, last.key, has_notice=has_notice)
                    steered = last if checkpoints.has_start(db, turn_id) else None
                if not last.end:
                    last.end = "stopped" if steered else "left"
                    captures.set_mark(db, turn_id, last)
            mark = _mark_of(prompt)
            captures.set_mark(db, mark.key, mark)
        try:
            with as_sidecar_errors():
                _refuse_home(workspace)
                if steered:
                    _checkpoint(storage, session, steered, workspace, "end", prompt.deadline)
                _checkpoint(storage, session, mark, workspace, "start", prompt.deadline)
        except SidecarError as error:
            with _changing_mark(storage, session, mark.key) as stored:
                stored.missed = error.message
            return Begun(session, mark.key, error, has_notice)
    return Begun(session, mark.key, has_notice=has_notice)


def end(
    storage: Storage,
    session: str,
    *,
    turn: str | None = None,
    transcript: str | None = None,
    by_proxy: bool = False,
) -> None:
    """Take the last turn's end checkpoint. `turn` is the agent's own id for it."""
    with storage.sessions.borrowed(session):
        with storage.sessions.transaction(session, write=True) as db:
            if not (capture := captures.read(db)) or not (last := captures.last_mark(db)):
                return
            if transcript and transcript != capture.transcript:
                captures.write(db, attrs.evolve(capture, transcript=transcript))
            turn_id, mark = last
            has_start = checkpoints.has_start(db, turn_id)
        if mark.by_proxy and not by_proxy and not mark.end and is_alive(mark.process):
            return
        is_named = bool(turn and turn == mark.agents_id)
        if (turn and mark.agents_id and not is_named) or (mark.end and not is_named):
            if mark.queued is not None:  # the turn that it began is over too
                with _changing_mark(storage, session, mark.key) as stored:
                    stored.end = stored.end or "left"
            return  # a stop whose prompt we missed: the user's work may lie in between
        if turn and turn == mark.queued_in:
            return  # the turn before, told again
        try:
            if has_start:  # or else the pair would span the time before the prompt too
                _checkpoint(storage, session, mark, capture.workspace, "end")
                if mark.queued is not None:
                    _begin_queued(storage, session, mark, capture.workspace)
        finally:
            with _changing_mark(storage, session, mark.key) as stored:
                stored.end = "stopped"


def leave(storage: Storage, session: str, *, by_proxy: bool = False) -> None:
    """The agent has exited. Its last turn is over, but no one knows since when."""
    with storage.writing_quietly(session) as db:
        last = captures.last_mark(db)
        if last and not last[1].end and last[1].by_proxy == by_proxy:
            captures.set_mark(db, last[0], attrs.evolve(last[1], end="left"))


def take_notice(storage: Storage, session: str) -> str | None:
    """What the model must be told of rewound files. It is given once."""
    with storage.writing_quietly(session) as db:
        capture = captures.read(db)
        if not capture or not (capture.put_back or capture.brought_back):
            return None
        captures.write(db, attrs.evolve(capture, put_back=[], brought_back=[]))
    changes = {
        "took back your earlier changes to": capture.put_back,
        "undid a rewind of": capture.brought_back,
    }
    said = " and ".join(f"{what} {_named(paths)}" for what, paths in changes.items() if paths)
    return f"[agent-sidecar] The user {said}, so read those files again before you rely on them."


def _named(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(map(repr, paths[:_MOST_NAMED])) + more


def _note_session(db: Database, session: str, prompt: Prompt) -> Capture:
    """An agent's shell may wander below the workspace, and its hooks with it."""
    cwd = os.path.realpath(prompt.cwd)
    stored = captures.read(db)
    capture = stored or Capture(session=session, tool=prompt.tool, workspace=cwd)
    now = attrs.evolve(
        capture,
        workspace=capture.workspace if Path(cwd).is_relative_to(capture.workspace) else cwd,
        transcript=prompt.transcript or capture.transcript,
    )
    if now != stored:
        captures.write(db, now)
    if now.workspace != capture.workspace or summary.read(db).cwd is None:
        summary.update(db, cwd=prompt.cwd)
    return now


def _new_key() -> str:
    return f"prompt-{os.urandom(6).hex()}"


def _mark_of(prompt: Prompt) -> Mark:
    return Mark(
        key=_new_key(),
        at=prompt.at,
        prompt=prompt.text[:_KEPT_PROMPT_LENGTH],
        agents_id=prompt.turn,
        process=prompt.process,
        by_proxy=prompt.by_proxy,
    )


def _is_side_request(prompt: Prompt) -> bool:
    """A client of Codex's app server asks for a title in a thread that is never saved.

    That fires the hooks too, and would become the folder's latest session.
    """
    if prompt.tool != "codex" or prompt.transcript or prompt.by_proxy or not prompt.process:
        return False
    try:
        return "app-server" in psutil.Process(int(prompt.process[0])).cmdline()
    except psutil.Error:
        return False


def _is_told_again(last: Mark, prompt: Prompt) -> bool:
    """By a second hook, or by a hook after the proxy."""
    if last.end or prompt.by_proxy:
        return False
    if last.by_proxy:
        return is_alive(last.process)
    if last.queued_in or (last.agents_id and prompt.turn and last.agents_id != prompt.turn):
        return False
    # Once the transcript has a prompt, its hooks have all returned and the mark's text is gone.
    is_same_text = last.prompt == prompt.text[:_KEPT_PROMPT_LENGTH]
    return is_same_text and abs(prompt.at - last.at) <= _SAME_EVENT


def _is_in_mid_turn(last: Mark, prompt: Prompt) -> bool:
    """The hook then names the turn that is at work."""
    if last.end or prompt.by_proxy or not prompt.turn:
        return False
    if last.agents_id or not last.queued_in or not prompt.transcript:
        return last.agents_id == prompt.turn
    try:  # no hook has told this turn's id, but a new turn's would not be in the transcript yet
        with open(prompt.transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return json.dumps(prompt.turn).encode() in file.read(_TAIL_BYTES)
    except OSError:
        return False


def _begin_queued(storage: Storage, session: str, stopped: Mark, workspace: str) -> None:
    """A queued prompt that its turn did not take in begins the next one, and no hook runs then.

    If the transcript shows otherwise, this stand-in is dropped.
    """

    def new_turn(db: Database) -> str:
        turn_id = captures.turn_of(db, stopped.key) or stopped.key
        before = captures.mark_of(db, turn_id)
        if not before or before.queued is None:  # a second hook was quicker
            return turn_id
        captures.set_mark(db, turn_id, attrs.evolve(before, queued=None))
        mark = Mark(key=_new_key(), at=clock.now(), prompt=before.queued, process=before.process)
        captures.set_mark(db, mark.key, attrs.evolve(mark, queued_in=before.agents_id))
        return mark.key

    checkpointing.create_private(storage, session, workspace, "start", new_turn, LIMITS)


def _refuse_home(workspace: str) -> None:
    if Path(os.path.realpath(Path.home())).is_relative_to(workspace):
        message = f"{workspace} is your home folder or holds it, so it is passed over"
        raise SidecarError(ErrorKind.TOO_LARGE, message)


def _checkpoint(
    storage: Storage,
    session: str,
    mark: Mark,
    workspace: str,
    at: TurnEdge,
    deadline: float = math.inf,
) -> None:
    def refuse_if_late() -> None:
        if time.monotonic() > deadline:
            raise SidecarError(ErrorKind.BUSY, "the prompt could not wait for it any longer")

    def turn_now(db: Database) -> str:
        refuse_if_late()  # the agent may have changed files while they were read
        return captures.turn_of(db, mark.key) or mark.key

    refuse_if_late()
    checkpointing.create_private(storage, session, workspace, at, turn_now, LIMITS)


@contextmanager
def _changing_mark(storage: Storage, session: str, key: str) -> Iterator[Mark]:
    """An import may have handed it to another turn meanwhile."""
    with storage.sessions.transaction(session, write=True) as db:
        turn_id = captures.turn_of(db, key)
        mark = (captures.mark_of(db, turn_id) if turn_id else None) or Mark(key=key, at=0)
        yield mark
        if turn_id:
            captures.set_mark(db, turn_id, mark)
