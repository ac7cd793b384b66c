"""The one option of the built-in providers: `files`, the text of each file by its path."""

from contextlib import nullcontext
from typing import Any

from agent_sidecar_protocol import ErrorKind, SidecarError

from .confined import ConfinedFiles
from .folder import Folder


def apply_options(options: Any, made: Folder) -> None:
    """Write the files over what a new sandbox has so far."""
    for path, content in _files(options).items():
        ConfinedFiles(lambda: nullcontext(made)).write_file(path, content)


def _files(options: Any) -> dict[str, bytes]:
    if options in (None, []):  # Lua's empty table too
        return {}
    if not isinstance(options, dict) or options.keys() - {"files"}:
        raise _invalid(": a built-in provider takes only `files`")
    given = options.get("files") or {}
    if not isinstance(given, dict) or not all(isinstance(text, str) for text in given.values()):
        raise _invalid(".files: expected the text of each file, by its path")
    try:
        return {path: text.encode() for path, text in given.items()}
    except UnicodeEncodeError:
        raise _invalid(".files: a text has a lone surrogate") from None


def _invalid(problem: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, f"params.options{problem}")
