"""Registering the MCP server in an agent's own settings, and taking it out again."""

import os
from functools import partial
from pathlib import Path

from . import changing, mcp_settings, user_files
from .changing import Action, is_blank, or_left_alone
from .entry import this_program
from .places import ServerPlace
from .receipts import Receipt


def enable(place: ServerPlace, data_dir: Path) -> Action:
    """The data directory is always named, since Codex hides most variables from a server."""
    with or_left_alone(place):
        before = user_files.read(place.path)
        text = before or ""
        if is_blank(text):
            text += _new_text(place)
        current = mcp_settings.command_in(text, place.tool)
        after = mcp_settings.add(text, place.tool, _command(current, data_dir))
        if after == before:
            return "unchanged"
        if current:
            changing.replace(place, before, after)
        else:
            empty_parts = partial(mcp_settings.empty_parts, tool=place.tool)
            changing.put_in(place, before, after, changing.new_receipt(place, before, empty_parts))
    return "created" if before is None else "updated"


def disable(place: ServerPlace) -> Action:
    with or_left_alone(place):
        return changing.take_out(place, partial(_without_server, place))


def registered_command(place: ServerPlace) -> list[str] | None:
    with or_left_alone(place):
        return _command_in(place, user_files.read(place.path) or "")


def _command_in(place: ServerPlace, text: str) -> list[str] | None:
    """A file that never names us is not parsed, so that its faults are not taken for ours."""
    return mcp_settings.command_in(text, place.tool) if mcp_settings.NAME in text else None


def _without_server(place: ServerPlace, text: str, receipt: Receipt) -> str | None:
    if _command_in(place, text) is None:
        return text
    text = mcp_settings.remove(text, place.tool, receipt.empty_parts)
    return changing.as_found(place, text, receipt, _new_text(place))


def _command(current: list[str] | None, data_dir: Path) -> list[str]:
    chosen = ["--all-projects"] if current and "--all-projects" in current else []
    return [*this_program(), "mcp", "--data-dir", os.path.abspath(data_dir), *chosen]


def _new_text(place: ServerPlace) -> str:
    return "" if place.tool == "codex" else "{}\n"
