"""Handing a stored session over to an agent."""

import importlib
import os
from contextlib import closing
from functools import partial
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions import subagents
from ..sessions.storage import Storage
from ..store import captures, rewinds, summary, turns
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..support.layout import resolve
from ..support.wording import count
from . import TOOLS, cutting, dialogue
from .new_session import NewSession, Written


@attrs.frozen
class Handover:
    tool: str
    session: str
    command: list[str]
    folder: Path
    """Where the command is to be run."""
    left_out: list[str]


def hand_over(
    data_dir: str | None,
    session: str,
    *,
    turn: str | None,
    before: bool,
    tool: str | None,
    max_bytes: int,
) -> Handover:
    with as_sidecar_errors(), closing(Storage(resolve(data_dir), None)) as storage:
        with cutting.session_at(storage, session, turn, before=before) as db:
            source = summary.read(db)
            tool = tool or _own_tool(source.host)
            messages, left_out = dialogue.of_session(
                db, max_bytes, partial(subagents.call_that_started, storage)
            )
            if unknown := _turns_without_words(db):
                left_out.append(f"{count(unknown, 'turn')} that the agent's transcript lacks")
            if rewound := rewinds.taken_back(db).intersection(turns.ids(db).values()):
                left_out.append(
                    f"that you rewound the files of {count(len(rewound), 'turn')}, so say in your"
                    " next prompt what was put back"
                )
        if not messages:
            problem = "nothing was said before that turn" if before else "it has no conversation"
            raise SidecarError(ErrorKind.INVALID_PARAMS, f"{session} cannot be resumed: {problem}")
        new = NewSession(
            source=session,
            title=source.title,
            folder=_folder(source.cwd),
            messages=messages,
            presence=storage.data_dir.presence,
        )
        agent = importlib.import_module(f".agents.{tool.replace('-', '_')}", __package__)
        written: Written = agent.write(new)
    return Handover(tool, written.session, written.command, new.folder, left_out)


def _own_tool(host: str | None) -> str:
    if host is None or host not in TOOLS:
        message = f"the session is no agent's own, so choose one with --in: {', '.join(TOOLS)}"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    return host


def _turns_without_words(db: Database) -> int:
    """Those that a hook began, and of which only the checkpoints are stored."""
    return sum(
        mark.is_on_stand_in(turn) and not mark.by_proxy for turn, mark in captures.marks(db).items()
    )


def _folder(cwd: str | None) -> Path:
    """Agents file a session under the real path of their folder."""
    is_here = cwd is not None and os.path.isabs(cwd) and os.path.isdir(cwd)
    return Path(cwd if cwd and is_here else ".").resolve()
