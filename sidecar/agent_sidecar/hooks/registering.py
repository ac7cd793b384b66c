"""Registering the MCP server in an agent's own settings, and taking it out again."""

import os
from contextlib import suppress
from pathlib import Path

from . import mcp_settings, receipts, user_files
from .entry import this_program
from .installing import Action, forget, is_blank, or_left_alone, replace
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
            replace(place, before, after)
            return "updated"
        receipt = _receipt(place, before)
        try:
            receipts.write(place, receipt)
            replace(place, before, after)
        except (OSError, ValueError):
            with suppress(OSError):
                forget(place, receipt)
            raise
    return "created" if before is None else "updated"


def disable(place: ServerPlace) -> Action:
    action: Action = "unchanged"
    with or_left_alone(place):
        before, receipt = user_files.read(place.path), receipts.read(place) or Receipt()
        if before and _holds_server(place, before):
            after: str | None = mcp_settings.remove(before, place.tool, receipt.empty_parts)
            if after == (receipt.blank_file or "") + _new_text(place):
                if receipt.blank_file is not None:
                    after = receipt.blank_file
                elif receipt.made_file == str(user_files.real(place.path)):
                    after = None
            replace(place, before, after)
            action = "removed" if after is None else "updated"
        forget(place, receipt)
    return action


def _holds_server(place: ServerPlace, text: str) -> bool:
    """A file that never names us is not parsed, so that its faults do not fail a `disable`."""
    return mcp_settings.NAME in text and mcp_settings.command_in(text, place.tool) is not None


def _command(current: list[str] | None, data_dir: Path) -> list[str]:
    chosen = ["--all-projects"] if current and "--all-projects" in current else []
    return [*this_program(), "mcp", "--data-dir", os.path.abspath(data_dir), *chosen]


def _new_text(place: ServerPlace) -> str:
    return "" if place.tool == "codex" else "{}\n"


def _receipt(place: ServerPlace, text: str | None) -> Receipt:
    if text is None:
        made = str(user_files.real(place.path))
        return Receipt(made_file=made, made_folders=user_files.missing_folders(place.path))
    if is_blank(text):
        return Receipt(blank_file=text)
    return Receipt(empty_parts=mcp_settings.empty_parts(text, place.tool))
