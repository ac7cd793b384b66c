"""`agent-sidecar enable` and `disable`: the hooks that capture an agent's turns."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from ...hooks import checking, installing, places, registering
from ...hooks.changing import LeftAlone
from ...hooks.checking import Problem
from ...hooks.places import TOOLS, Place, ServerPlace
from .._command import Calls, command, data_root
from .._output import Output
from .._text import one_line

_Json = dict[str, Any]
P = TypeVar("P", Place, ServerPlace)

_tools_argument = click.argument("tools", nargs=-1, type=click.Choice(TOOLS), metavar="[TOOL]...")


@command()
@_tools_argument
@click.option("--project", is_flag=True, help="Only for this folder.")
@click.option("--mcp", is_flag=True, help="Also let the agents search their past sessions.")
def enable(sidecar: Calls, out: Output, tools: tuple[str, ...], project: bool, mcp: bool) -> None:
    """Have your agents' turns captured, to rewind them.

    TOOL is claude-code, codex, gemini, opencode, pi or copilot. With none, it is each agent that
    is found. The hooks keep the data directory that is chosen now. Exits with 1 if a settings file
    had to be left alone.

    Example: agent-sidecar enable claude-code codex
    """
    _check_options(project, mcp)
    if not (chosen := tools or [tool for tool in TOOLS if places.is_found(tool)]):
        raise click.ClickException(f"no agent was found: name one of {', '.join(TOOLS)}")
    data_dir = str(data_root()) if _root_is_chosen() else None
    done = [_outcome(tool) for tool in dict.fromkeys(chosen)]
    for one in done:
        _change(one, _place(one["tool"], project), lambda place: installing.enable(place, data_dir))
        if not one["error"]:
            one["problems"] = problems_as_json(checking.problems(_place(one["tool"], project)))
        if mcp:
            _change(
                one, ServerPlace(one["tool"]), lambda place: registering.enable(place, data_root())
            )

    def draw() -> None:
        for one in done:
            _draw_change(out, one, "enabled" if one["changes"] else "already enabled")
            draw_problems(out, one["problems"])
        if any(one["changes"] for one in done):
            out.say("Restart any agent that is running. Then `agent-sidecar rewind` undoes a turn.")
            if project:
                out.say("An agent runs a project's hooks only once you trust the folder there.")

    _finish(out, done, draw)


@command()
@_tools_argument
@click.option("--project", is_flag=True, help="Undo `enable --project` in this folder.")
@click.option("--mcp", is_flag=True, help="Take out only the MCP server, and keep the hooks.")
def disable(sidecar: Calls, out: Output, tools: tuple[str, ...], project: bool, mcp: bool) -> None:
    """Take out the hooks and MCP server that `enable` put in.

    With no TOOL, it is done for every agent. Sessions and their checkpoints stay. Exits with 1 if
    a settings file had to be left alone.

    Example: agent-sidecar disable codex
    """
    _check_options(project, mcp)
    done = [_outcome(tool) for tool in dict.fromkeys(tools or TOOLS)]
    for one in done:
        if not project:  # what went in last comes out first
            _change(one, ServerPlace(one["tool"]), registering.disable)
        if mcp:
            continue
        _change(one, _place(one["tool"], project), installing.disable)
        if not one["error"]:
            one["problems"] = problems_as_json(checking.still_enabled(one["tool"], Path.cwd()))
        if not project:
            one["problems"] += problems_as_json(checking.enabled_elsewhere(one["tool"], Path.cwd()))

    def draw() -> None:
        shown = [one for one in done if tools or one["changes"] or one["error"] or one["problems"]]
        for one in shown:
            _draw_change(out, one, "disabled" if one["changes"] else "nothing to take out")
            draw_problems(out, one["problems"])
        if not shown:
            out.say(
                "No agent was enabled with --project here." if project else "No agent was enabled."
            )

    _finish(out, done, draw)


def _root_is_chosen() -> bool:
    typed = click.get_current_context().params["data_dir"]
    return bool(typed or os.environ.get("AGENT_SIDECAR_DATA_DIR"))


def _place(tool: str, project: bool) -> Place:
    return Place(tool, Path.cwd() if project else None)


def _check_options(project: bool, mcp: bool) -> None:
    if project and mcp:
        raise click.UsageError(
            "--mcp does not go with --project: the server is registered once for you, and shows an"
            " agent only the project that it runs in"
        )


def _outcome(tool: str) -> _Json:
    return {"tool": tool, "changes": [], "problems": [], "error": None}


def _change(outcome: _Json, place: P, act: Callable[[P], str]) -> None:
    """One file's failure does not hold up the others."""
    try:
        action = act(place)
    except LeftAlone as left:
        errors = filter(None, (outcome["error"], str(left)))
        outcome["error"] = "; ".join(dict.fromkeys(errors))
        return
    if action != "unchanged":
        outcome["changes"].append({"path": str(place.path), "action": action})


def _finish(out: Output, done: list[_Json], draw: Callable[[], None]) -> None:
    out.result({"tools": done}, draw)
    if errors := [one_line(one["error"]) for one in done if one["error"]]:
        raise click.ClickException("\n".join(errors))


def problems_as_json(problems: Iterable[Problem]) -> list[_Json]:
    return [problem._asdict() for problem in problems]


def _draw_change(out: Output, one: _Json, outcome: str) -> None:
    changes = ", ".join(f"{change['action']} {change['path']}" for change in one["changes"])
    if one["error"]:
        outcome = "partly failed" if changes else "failed"
    said = f"{outcome} ({changes})" if changes else outcome
    out.say(one_line(f"{one['tool']}: {said}"))


def draw_problems(out: Output, problems: list[_Json]) -> None:
    for problem in problems:
        out.say("  " + one_line(f"{problem['cause']} {problem['cure']}"), "yellow")
