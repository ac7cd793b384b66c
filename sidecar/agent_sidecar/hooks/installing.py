"""Putting the hooks into one place, and taking them out again."""

import copy
import os
import sys
from functools import partial

from . import changing, plugins, receipts, settings, user_files
from .changing import Action, is_blank, or_left_alone
from .entry import Entry, portable_line, this_program
from .places import Place
from .receipts import Receipt

_WITHOUT_SH_ON_WINDOWS = ("codex", "gemini", "copilot")


def enable(place: Place, data_dir: str | None) -> Action:
    with or_left_alone(place):
        _check_project(place)
        if sys.platform == "win32" and (place.project or place.tool in _WITHOUT_SH_ON_WINDOWS):
            raise ValueError("these hooks need a POSIX shell, so on Windows use WSL")
        before, earlier = user_files.read(place.path), receipts.read(place)
        entry = Entry(_program(place), place.tool, data_dir)
        after = _with_hooks(place, before, entry)
        # Without our hooks in it, the file is all the user's, whatever an earlier receipt says.
        if earlier and _holds_hooks(place, before):
            receipt = copy.copy(earlier)
        else:
            receipt = changing.new_receipt(place, before, partial(_empty_parts, place))
        if place.project:
            receipt.project, receipt.command = str(place.project), entry.words
        changing.put_in(place, before, after, receipt)
    if before is None:
        return "created"
    is_same = after == before and (not place.project or receipt == earlier)
    return "unchanged" if is_same else "updated"


def disable(place: Place) -> Action:
    with or_left_alone(place):
        _check_project(place)
        return changing.take_out(place, partial(_without_hooks, place))


def is_enabled(place: Place) -> bool:
    with or_left_alone(place):
        return _holds_hooks(place, user_files.read(place.path))


def installed_entry(place: Place) -> Entry | None:
    """None for a project that was enabled on another machine, or in another folder."""
    if place.project:
        return Entry.from_words((receipts.read(place) or Receipt()).command)
    if not (text := user_files.read(place.path)) or not _holds_hooks(place, text):
        return None
    if place.is_plugin:
        return Entry.from_words(plugins.command_in(text))
    return Entry.from_line(settings.ours(text, place.tool)[0].line)


def is_whole(place: Place, entry: Entry) -> bool:
    """Whether `enable` would find nothing to add."""
    with or_left_alone(place):
        text = user_files.read(place.path)
        return _with_hooks(place, text, entry) == text


def _check_project(place: Place) -> None:
    if place.is_home:
        raise ValueError("it is among your own settings, so leave out --project")


def _program(place: Place) -> tuple[str, ...]:
    """Another name for the same program is no reason to change an entry."""
    program = this_program()
    if (entry := installed_entry(place)) and len(entry.program) == len(program) == 1:
        is_same = os.path.realpath(entry.program[0]) == os.path.realpath(program[0])
        return entry.program if is_same else program
    return program


def _holds_hooks(place: Place, text: str | None) -> bool:
    if text is None or is_blank(text):
        return False
    return bool(plugins.command_in(text) if place.is_plugin else settings.ours(text, place.tool))


def _with_hooks(place: Place, text: str | None, entry: Entry) -> str:
    line = portable_line(place.tool) if place.project else entry.line
    if place.is_plugin:
        new = plugins.text_of(place.tool, ["/bin/sh", "-c", line] if place.project else entry.words)
        return text if text and text.replace("\r\n", "\n") == new else new
    if text is None or is_blank(text):
        text = (text or "") + settings.new_text(place.tool)
    return settings.add(text, place.tool, line)


def _without_hooks(place: Place, text: str, receipt: Receipt) -> str | None:
    """None if the file is to go."""
    if not _holds_hooks(place, text):
        return text
    if place.is_plugin:
        return receipt.blank_file
    text = settings.remove(text, place.tool, receipt.empty_parts)
    return changing.as_found(place, text, receipt, settings.new_text(place.tool))


def _empty_parts(place: Place, text: str) -> dict[str, str]:
    return {} if place.is_plugin else settings.empty_parts(text)
