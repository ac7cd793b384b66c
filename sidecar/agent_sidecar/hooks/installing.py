"""Putting the hooks into one place, and taking them out again."""

import copy
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from . import plugins, receipts, settings, user_files
from .entry import Entry, portable_line, this_program
from .places import Place, ServerPlace
from .receipts import Receipt

Action = Literal["created", "updated", "removed", "unchanged"]

_WITHOUT_SH_ON_WINDOWS = ("codex", "gemini", "copilot")


class LeftAlone(Exception):
    """A file could not be read or changed, and is as it was."""


def enable(place: Place, data_dir: str | None) -> Action:
    with or_left_alone(place):
        _check_project(place)
        if sys.platform == "win32" and (place.project or place.tool in _WITHOUT_SH_ON_WINDOWS):
            raise ValueError("these hooks need a POSIX shell, so on Windows use WSL")
        before, earlier = user_files.read(place.path), receipts.read(place)
        entry = Entry(_program(place), place.tool, data_dir)
        after = _with_hooks(place, before, entry)
        # Without our hooks in it, the file is all the user's, whatever an earlier receipt says.
        is_renewal = _holds_hooks(place, before)
        receipt = copy.copy(earlier) if earlier and is_renewal else _receipt(place, before)
        if place.project:
            receipt.project, receipt.command = str(place.project), entry.words
        try:
            receipts.write(place, receipt)
            if after != before:
                replace(place, before, after)
        except (OSError, ValueError):
            with suppress(OSError):
                if earlier:
                    receipts.write(place, earlier)
                else:
                    forget(place, receipt)
            raise
    if before is None:
        return "created"
    is_same = after == before and (not place.project or receipt == earlier)
    return "unchanged" if is_same else "updated"


def disable(place: Place) -> Action:
    action: Action = "unchanged"
    with or_left_alone(place):
        _check_project(place)
        before, receipt = user_files.read(place.path), receipts.read(place) or Receipt()
        if before and _holds_hooks(place, before):
            after = _without_hooks(place, before, receipt)
            replace(place, before, after)
            action = "removed" if after is None else "updated"
        forget(place, receipt)
    return action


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
    if place.is_plugin:
        return receipt.blank_file
    text = settings.remove(text, place.tool, receipt.empty_parts)
    if text != (receipt.blank_file or "") + settings.new_text(place.tool):
        return text
    if receipt.blank_file is not None:
        return receipt.blank_file
    is_ours = receipt.made_file == str(user_files.real(place.path))
    return None if is_ours or place.path.stem == "agent-sidecar" else text


def _receipt(place: Place, text: str | None) -> Receipt:
    if text is None:
        made = str(user_files.real(place.path))
        return Receipt(made_file=made, made_folders=user_files.missing_folders(place.path))
    if is_blank(text):
        return Receipt(blank_file=text)
    return Receipt(empty_parts={} if place.is_plugin else settings.empty_parts(text))


def replace(place: Place | ServerPlace, before: str | None, after: str | None) -> None:
    if user_files.read(place.path) != before:
        raise ValueError("another program has just changed it, so try again")
    if after is None:
        user_files.real(place.path).unlink()
    else:
        user_files.write(place.path, after.encode())


def forget(place: Place | ServerPlace, receipt: Receipt) -> None:
    user_files.remove_if_empty(receipt.made_folders)
    receipts.remove(place)


def is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip(" \t\r\n")


@contextmanager
def or_left_alone(place: Place | ServerPlace) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON (line {error.lineno}, column {error.colno})"
        raise LeftAlone(f"{place.path} was left alone: {cause}") from error
    except UnicodeDecodeError as error:
        raise LeftAlone(f"{place.path} was left alone: it is not UTF-8") from error
    except (OSError, ValueError) as error:
        raise LeftAlone(f"{place.path} was left alone: {error}") from error
