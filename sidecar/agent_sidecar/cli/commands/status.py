"""`agent-sidecar status`: what is captured, and what stands in the way."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from agent_sidecar_protocol import SidecarError

from ...captured import health
from ...hooks import checking, places
from ...hooks.places import TOOLS, ServerPlace
from .._command import Calls, command, data_root
from .._lookup import latest_here, short_name
from .._output import Output
from .._text import one_line, when
from .enabling import draw_problems, problems_as_json

_Json = dict[str, Any]


@command()
def status(sidecar: Calls, out: Output) -> None:
    """Show what is captured, and what stands in the way.

    Example: agent-sidecar status
    """
    tools, session = [_tool_status(tool) for tool in TOOLS], _latest_session(sidecar)
    proxy = _health(health.read(data_root(), health.PROXY))

    def draw() -> None:
        for one in tools:
            _draw_tool(out, one)
        if any(proxy.values()):
            out.say(f"ACP proxy: {_last_capture(proxy)}")
            _draw_failure(out, proxy)
        out.say()
        _draw_session(sidecar, out, session)

    shown = {"dataDir": str(data_root()), "folder": os.getcwd(), "tools": tools, "latest": session}
    out.result(shown | {"acp": proxy}, draw)


def _tool_status(tool: str) -> _Json:
    state = checking.state_of(tool, Path.cwd(), data_root())
    is_registered, problems = checking.server_of(tool, data_root())
    return {
        "tool": tool,
        "found": places.is_found(tool),
        "enabled": bool(state.enabled),
        "files": [str(place.path) for place in state.enabled],
        "problems": problems_as_json(state.problems),
        **_health(state.health),
        "mcp": {
            "registered": is_registered,
            "file": str(ServerPlace(tool).path),
            "problems": problems_as_json(problems),
        },
    }


def _health(known: health.Health) -> _Json:
    failure = known.last_failure
    return {
        "lastCapture": known.last_capture,
        "lastFailure": failure._asdict() if failure else None,
    }


def _latest_session(sidecar: Calls) -> _Json | None:
    """A store that cannot be read is just when the rest of `status` is wanted."""
    from ...captured import state
    from ...sessions.storage import Storage
    from ...store.failures import as_sidecar_errors

    latest: _Json = {"session": None, "tool": None, "title": None, "turn": None}
    try:
        if (info := latest_here(sidecar)) is None:
            return None
        latest |= {"session": info.session, "tool": info.host, "title": info.title}
        with as_sidecar_errors(), closing(Storage(data_root(), "agent-sidecar")) as storage:
            turn = state.last_turn(storage, info.session)
    except SidecarError as error:
        return latest | {"canRewind": False, "remark": error.message}
    return latest | {"turn": turn.number, "canRewind": turn.can_rewind, "remark": turn.remark}


def _draw_tool(out: Output, one: _Json) -> None:
    if one["enabled"]:
        said = f"enabled, {_last_capture(one)}"
    else:
        said = "not enabled" if one["found"] else "not found"
    server = one["mcp"]
    if server["registered"] or one["enabled"]:
        said += "; MCP server registered" if server["registered"] else "; no MCP server"
    out.say(f"{one['tool']}: {said}", "" if one["enabled"] or server["registered"] else "dim")
    draw_problems(out, one["problems"] + server["problems"])
    _draw_failure(out, one)


def _last_capture(one: _Json) -> str:
    return f"last capture {when(at)}" if (at := one["lastCapture"]) else "nothing captured yet"


def _draw_failure(out: Output, one: _Json) -> None:
    if failure := one["lastFailure"]:
        style = "dim" if failure["at"] < (one["lastCapture"] or 0) else "red"
        out.say("  " + one_line(f"Last failure, {when(failure['at'])}: {failure['cause']}"), style)
        out.say(f"  {failure['cure']}", style)


def _draw_session(sidecar: Calls, out: Output, latest: _Json | None) -> None:
    if latest is None:
        out.say("No session has run in this folder.")
    elif latest["session"] is None:
        out.say(one_line(f"The sessions could not be read: {latest['remark']}"), "red")
    else:
        name = short_name(sidecar, latest["session"])
        out.say(one_line(f"Latest session here: {name}  {latest['title'] or ''}"), cut=True)
        turn = f"Its last turn, @{latest['turn']}," if latest["turn"] else "It"
        verdict = f"{turn} {'can' if latest['canRewind'] else 'cannot'} be rewound"
        out.say(one_line(f"{verdict}: {latest['remark']}." if latest["remark"] else f"{verdict}."))
