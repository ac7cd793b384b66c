"""Pure functions from what a host calls a thing to what it is called on disk."""

import os
import re
from urllib.parse import unquote

__all__ = ["disk_name", "session_id"]

# One letter before the colon is a Windows drive, not a scheme.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:(?=/)(?://([^/?#]*))?([^?#]*)")
_PLAIN = re.compile(r"[a-z0-9_.-]{0,99}[a-z0-9_-]")
_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)")


def session_id(session: str) -> str:
    """The id that an id or a session URI stands for: `copilot:/a/b` gives `a/b`."""
    if ":" not in session or not (uri := _URI.match(session)):
        return session
    authority, path = (unquote(part or "", errors="surrogateescape") for part in uri.groups())
    found = f"{authority}-{path[1:]}" if authority else path[1:]
    if _URI.match(found):
        raise ValueError("the URI's path is itself a URI, so its id would name another session")
    return found


def disk_name(name: str) -> str:
    """The folder name of a session id, or the file name of an attachment.

    Two names never share one, even where the file system ignores case.
    """
    if _PLAIN.fullmatch(name) and not _DEVICE.match(name):
        return name
    import hashlib  # slow to load, and most names are plain

    hint = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:32].lower()
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{hint or '_'}~{digest[:32]}"


def is_absolute_path(text: str) -> bool:
    """And one that this system can be asked about: no NUL, and nothing that it cannot encode."""
    try:
        return os.path.isabs(text) and b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
