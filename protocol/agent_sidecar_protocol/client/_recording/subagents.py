"""Starting a subagent's session, and handing its outcome to its parent."""

from __future__ import annotations

from typing import Any

import agent_sidecar_protocol as wire

from ..._content import text_of
from .._connection import SidecarDied
from .log import Log, event, new_id


def start(parent: Log, turn: str, call_id: str, agent: str, title: str, *, fork: bool) -> Log:
    """The child's session, open and owned, once its parent's log says that it awaits it."""
    child = parent._replace(session=new_id())
    request = wire.PrepareRun(
        new_session=child.session,
        calling_session=parent.session,
        fork_thread=parent.session if fork else None,
        agent=agent,
        tool_call_id=call_id,
        title=title,
    )
    try:
        parent.send_once(request)
    except SidecarDied:
        if parent.send(wire.OpenSession(session=child.session, create=False)):
            child.own()
        else:
            parent.send_once(request)
    job = {"jobId": child.session, "toolCallId": call_id}
    try:
        parent.append(event("specialist_start", job, turn))
    except BaseException:
        child.let_go()
        raise
    return child


def deliver(child: Log, outcome: str) -> wire.DeliverOutcome:
    """Tell the parent what the child's log holds, so that it is the same after a kill."""
    said, end = child.newest("message"), child.newest("turn_end")
    reply: dict[str, Any] = said.payload if said and isinstance(said.payload, dict) else {}
    is_this_turns = said and end and end.sequence > said.sequence and isinstance(end.payload, dict)
    ending: dict[str, Any] = end.payload if end and is_this_turns else {}
    request = wire.DeliverOutcome(
        session=child.session,
        aborted=outcome == "aborted",
        exit_code=int(outcome == "failed"),
        error=ending.get("error"),
        summary=text_of(reply.get("content")) if reply.get("role") == "assistant" else None,
        output=ending.get("output"),
    )
    child.send(request)
    return request
