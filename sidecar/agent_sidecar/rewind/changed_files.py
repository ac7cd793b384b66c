"""The files that a whole session changed, a line for each."""

from agent_sidecar_protocol import DiffFile, GetDiff, SidecarError

from ..sessions.storage import Storage
from ..store import file_edits
from . import diffs


def of_session(storage: Storage, session: str) -> tuple[list[str], list[str]]:
    """The lines, and warnings of what may be missing from them."""
    try:
        found = diffs.diff(storage, GetDiff(session=session))
    except SidecarError as error:
        with storage.sessions.transaction(session, write=False) as db:
            edited = sorted(file_edits.paths_since(db, None))
        return edited, [f"only the files of stored edits are listed: {error.message}"]
    lines = {one.path: f"{one.path} (not compared)" for one in found.left_out}
    lines |= {file.path: _line(file) for file in found.files}
    return [lines[path] for path in sorted(lines)], found.warnings


def _line(file: DiffFile) -> str:
    kind = f"renamed from {file.original_path}" if file.original_path else file.kind
    size = "binary" if file.added_lines is None else f"+{file.added_lines} -{file.removed_lines}"
    return f"{file.path} ({kind}, {size})"
