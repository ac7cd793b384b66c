"""Whether an agent's hooks are in place, and what keeps them from working."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..captured import health
from ..support import layout
from . import codex_approval, installing, jsonc, receipts, registering, settings, user_files
from .changing import LeftAlone
from .entry import can_run, quoted
from .places import Place, ServerPlace

_CANNOT_READ = {
    "claude-code": ("comments",),
    "codex": ("comments", "a byte-order mark"),
    "gemini": ("a byte-order mark",),
}


class Problem(NamedTuple):
    kind: str
    cause: str
    cure: str


class State(NamedTuple):
    enabled: list[Place]
    problems: list[Problem]
    health: health.Health


def state_of(tool: str, folder: Path, root: Path) -> State:
    """For an agent that is started in `folder`, as seen from the data directory `root`."""
    found: list[Problem] = []
    enabled, written_to = [], root
    for place in _places_around(tool, folder):
        try:
            if installing.is_enabled(place):
                enabled.append(place)
                found += problems(place)
        except LeftAlone as error:
            cure = "Mend that file or move it away, then run `agent-sidecar enable`."
            found.append(Problem("unreadableSettings", str(error), cure))
    for entry in filter(None, map(installing.installed_entry, enabled)):
        written_to = layout.resolve(entry.data_dir)
        if written_to.resolve() != root.resolve():
            cause = f"Its sessions go to {written_to}, and this command reads {root}."
            cure = f"Pass {quoted(['--data-dir', str(written_to)])} to each command."
            found.append(Problem("otherDataDir", cause, cure))
    return State(enabled, list(dict.fromkeys(found)), health.read(written_to, tool))


def server_of(tool: str, root: Path) -> tuple[bool, list[Problem]]:
    """Whether the MCP server is registered, and what keeps it from serving `root`."""
    try:
        words = registering.registered_command(ServerPlace(tool))
    except LeftAlone as error:
        return False, [Problem("unreadableSettings", str(error), "Mend that file.")]
    if words is None:
        return False, []
    again = f"Run `agent-sidecar enable {tool} --mcp`."
    found = []
    if not (can_run(words[0]) or shutil.which(words[0])):
        found.append(
            Problem("missingProgram", f"Its MCP server is {words[0]}, which is gone.", again)
        )
    if "--data-dir" in words[:-1]:
        read = layout.resolve(words[words.index("--data-dir") + 1])
        if read.resolve() != root.resolve():
            cause = f"Its MCP server reads {read}, and this command reads {root}."
            found.append(Problem("otherDataDir", cause, again))
    return True, found


def still_enabled(tool: str, folder: Path) -> Iterator[Problem]:
    """What goes on capturing in `folder` after a `disable`."""
    for place in _places_around(tool, folder):
        with suppress(LeftAlone):
            if installing.is_enabled(place):
                cause = f"{place.path} still has it captured here."
                yield Problem("stillEnabled", cause, _advice("disable", place))


def enabled_elsewhere(tool: str, folder: Path) -> Iterator[Problem]:
    """The projects away from `folder` that have hooks of their own."""
    around = _places_around(tool, folder)
    for place in receipts.projects_of(tool):
        with suppress(LeftAlone):  # a file that cannot be read may well hold them
            if not installing.is_enabled(place):
                continue
        if place not in around:
            yield Problem(
                "enabledElsewhere", "A project still has hooks.", _advice("disable", place)
            )


def problems(place: Place) -> Iterator[Problem]:
    """Of a place that is enabled."""
    again = _advice("enable", place)
    if (entry := installing.installed_entry(place)) is None:
        if not shutil.which("agent-sidecar"):
            yield Problem("missingProgram", "Its hooks do not know where agent-sidecar is.", again)
    elif not can_run(entry.program[0]):
        yield Problem("missingProgram", f"Its hooks run {entry.program[0]}, which is gone.", again)
    elif not installing.is_whole(place, entry):
        yield Problem("incomplete", f"Some hooks in {place.path} are missing or old.", again)
    if not shutil.which("git"):
        cure = "Install git 2.36 or later, and put it on the agent's PATH."
        yield Problem("missingGit", "Checkpoints need git, which is not on PATH.", cure)
    if not place.is_plugin:
        yield from _in_settings(place, user_files.read(place.path) or "{}")


def _places_around(tool: str, folder: Path) -> list[Place]:
    """The user's, and those of each project that `folder` may be in, outermost first."""
    projects = (Place(tool, above) for above in reversed((folder, *folder.parents)))
    return [Place(tool), *(place for place in projects if not place.is_home)]


def _advice(verb: str, place: Place) -> str:
    if place.project:
        return f"Run `agent-sidecar {verb} {place.tool} --project` in {place.project}."
    return f"Run `agent-sidecar {verb} {place.tool}`."


def _in_settings(place: Place, text: str) -> Iterator[Problem]:
    held = {"comments": jsonc.has_comments(text), "a byte-order mark": text.startswith("\ufeff")}
    if unread := " and ".join(what for what in _CANNOT_READ.get(place.tool, ()) if held[what]):
        cause = f"{place.path} has {unread}, so {place.tool} reads none of it."
        yield Problem("unreadableSettings", cause, f"Take {unread} out of that file.")
    if switch := _switch_that_is_off(place, text):
        yield Problem("switchedOff", "All its hooks are switched off.", f"Take out {switch}.")
    if place.tool == "codex":
        hooks = settings.ours(text, place.tool)
        if not codex_approval.is_approved(place.path, hooks):
            cause = "Codex runs no hook until you approve it."
            cure = "Start `codex` and trust the new hooks when it asks, or under /hooks."
            yield Problem("missingApproval", cause, cure)


def _switch_that_is_off(place: Place, text: str) -> str | None:
    match place.tool, jsonc.parse(text):
        case "claude-code" | "copilot", {"disableAllHooks": True}:
            return f"`disableAllHooks` in {place.path}"
        case "gemini", {"hooksConfig": {"enabled": False}}:
            return f"`hooksConfig.enabled` in {place.path}"
        case "codex", _ if codex_approval.are_hooks_off():
            return "`features.hooks` in Codex's config.toml"
    return None
