"""Changing a settings file so that it can be given back, for the hooks and the MCP server alike."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from . import receipts, user_files
from .places import Place, ServerPlace
from .receipts import Receipt

Action = Literal["created", "updated", "removed", "unchanged"]


class LeftAlone(Exception):
    """A file could not be read or changed, and is as it was."""


def new_receipt(
    place: Place | ServerPlace, text: str | None, empty_parts: Callable[[str], dict[str, str]]
) -> Receipt:
    """For a file that holds nothing of ours yet."""
    if text is None:
        made = str(user_files.real(place.path))
        return Receipt(made_file=made, made_folders=user_files.missing_folders(place.path))
    return Receipt(blank_file=text) if is_blank(text) else Receipt(empty_parts=empty_parts(text))


def put_in(place: Place | ServerPlace, before: str | None, after: str, receipt: Receipt) -> None:
    """The receipt is written first, and taken back if the file cannot be changed."""
    earlier = receipts.read(place)
    try:
        receipts.write(place, receipt)
        if after != before:
            replace(place, before, after)
    except (OSError, ValueError):
        with suppress(OSError):
            if earlier:
                receipts.write(place, earlier)
            else:
                _forget(place, receipt)
        raise


def take_out(place: Place | ServerPlace, without: Callable[[str, Receipt], str | None]) -> Action:
    """`without` gives the text with nothing of ours in it, or None if the file is to go."""
    before, receipt = user_files.read(place.path), receipts.read(place) or Receipt()
    after = before and without(before, receipt)
    if after != before:
        replace(place, before, after)
    _forget(place, receipt)
    return "unchanged" if after == before else "removed" if after is None else "updated"


def as_found(place: Place | ServerPlace, text: str, receipt: Receipt, frame: str) -> str | None:
    """A file with no more than the `frame` that we gave it is blank or absent again."""
    if text != (receipt.blank_file or "") + frame:
        return text
    if receipt.blank_file is not None:
        return receipt.blank_file
    is_ours = receipt.made_file == str(user_files.real(place.path))
    return None if is_ours or place.path.stem == "agent-sidecar" else text


def replace(place: Place | ServerPlace, before: str | None, after: str | None) -> None:
    if user_files.read(place.path) != before:
        raise ValueError("another program has just changed it, so try again")
    if after is None:
        user_files.real(place.path).unlink()
    else:
        user_files.write(place.path, after.encode())


def _forget(place: Place | ServerPlace, receipt: Receipt) -> None:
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
