"""Large contents go to the sidecar as files, so that they hold up no other call in the pipe.

The files are in a private folder of the sidecar's, which goes with its process. Where that folder
is not offered, not reachable or short of room, the content stays in the call.
"""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from typing import Any

import attrs

from ..limits import MAX_CONTENT_BYTES
from ..table import Call

LARGE_BYTES = 256 * 1024
_ROOM_FACTOR = 4
"""A content may be on disk as a file, in SQLite's log and in the database, all at once."""


def large_contents(call: Any) -> dict[str, bytes]:
    """By the name of their field."""
    if call.method == "fileEdit/store" and attrs.has(type(call.edit)):
        holder, fields = call.edit, ["before_content", "after_content"]
    elif call.method == "attachment/put":
        holder, fields = call, ["content"]
    else:
        return {}
    return {
        field: content
        for field in fields
        if isinstance(content := getattr(holder, field, None), bytes)
        and len(content) >= LARGE_BYTES
        and getattr(call, f"{field}_from") is None
    }


class ContentFiles:
    """Those of one process. Each lasts until its call is settled."""

    def __init__(self, folder: str | None = None) -> None:
        self._folder = folder
        self._sizes: dict[str, int] = {}
        self._lock = threading.Lock()

    def write(self, contents: dict[str, bytes]) -> dict[str, str]:
        """The path of each field's file. On any failure there are none."""
        paths: dict[str, str] = {}
        try:
            for field, content in contents.items():
                descriptor, paths[field] = self._create(len(content))
                with open(descriptor, "wb") as file:
                    file.write(content)
        except BaseException as error:
            self.remove(paths)
            if not isinstance(error, OSError):
                raise
            return {}
        return paths

    def remove(self, paths: dict[str, str]) -> None:
        for path in paths.values():
            with suppress(OSError):
                os.unlink(path)
            with self._lock:
                self._sizes.pop(path, None)

    def _create(self, size: int) -> tuple[int, str]:
        if self._folder is None or not _is_own(self._folder):
            raise OSError("the sidecar could not read the file")
        with self._lock:
            waiting = sum(self._sizes.values()) + size
            # Past this, the pipe slows down a host that sends faster than the sidecar stores.
            if waiting > MAX_CONTENT_BYTES:
                raise OSError("too much is waiting")
            if shutil.disk_usage(self._folder).free < waiting * _ROOM_FACTOR:
                raise OSError("the sidecar may need the room")
            descriptor, path = tempfile.mkstemp(dir=self._folder)
            self._sizes[path] = size
        return descriptor, path


def by_path(call: Any, paths: dict[str, str]) -> Call[Any]:
    """The same call, with these files in place of their contents."""
    emptied: dict[str, Any] = dict.fromkeys(paths)
    if call.method == "fileEdit/store":
        emptied = {"edit": attrs.evolve(call.edit, **emptied)}
    sources = {f"{field}_from": path for field, path in paths.items()}
    changed: Call[Any] = attrs.evolve(call, **emptied, **sources)
    return changed


def _is_own(folder: str) -> bool:
    return not hasattr(os, "geteuid") or os.stat(folder).st_uid == os.geteuid()
