"""Edits as diffs: from what was stored of a file, or else from what a call asked for."""

import difflib
import re
from collections.abc import Callable
from typing import Any

from agent_sidecar_protocol import FileEditContent, FileEditInfo

from ..support import redaction
from .entries import Diff
from .values import first, get, items

_NOTES = {"create": "created", "delete": "deleted", "Add": "created", "Delete": "deleted"}
_OLD = ("old_string", "old_str", "oldString", "oldText")
_NEW = ("new_string", "new_str", "newString", "newText")
_PATCHES = ("input", "patch", "patchText")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.*)\n?", re.MULTILINE)
_HUNK = re.compile(r"@@(?: [-+][0-9,]+ [-+][0-9,]+ @@)?")
_CONTEXT = 3
_MOST_COMPARED = 3000
ONLY_SECRETS = "only secrets changed"
PATHS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
CONTENT_KEYS = (*_OLD, *_NEW, "content", "file_text", "edits", *_PATCHES)
"""The arguments that a diff stands for."""


def of_edit(
    edit: FileEditInfo, content: FileEditContent | None, clean: Callable[[str], str]
) -> Diff:
    """`clean` sees whole files, since a hunk may hold only the middle of a secret."""
    note = f"was {edit.original_path}" if edit.original_path else _NOTES.get(edit.kind, "")
    content = content or FileEditContent()
    if content.patch:
        return Diff(edit.file_path, _lines(clean(content.patch)), note)
    sides = content.before_content, content.after_content
    if edit.kind in ("edit", "rename") and None in sides:
        return Diff(edit.file_path, [], note or "contents not recorded")
    if any(b"\0" in side for side in sides if side):
        return Diff(edit.file_path, [], f"{note} binary file".lstrip())
    before, after = (clean((side or b"").decode(errors="replace")) for side in sides)
    if before == after and sides[0] != sides[1] and redaction.REDACTED in after:
        return Diff(edit.file_path, [], ONLY_SECRETS)
    return Diff(edit.file_path, _hunks(before, after), note)


def of_call(name: str, arguments: Any, announced: Any) -> list[Diff]:
    """`announced` is what an ACP agent says that the call changes."""
    if found := [_replacement(first(one, "path"), [one]) for one in items(announced)]:
        return found
    patch = arguments if isinstance(arguments, str) else first(arguments, *_PATCHES)
    if patch.startswith("*** Begin Patch"):
        parts = _PATCHED_FILE.split(patch.rstrip().removesuffix("*** End Patch"))[1:]
        files = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        return [Diff(path, _lines(body), _NOTES.get(verb, "")) for verb, path, body in files]
    if not (path := first(arguments, *PATHS)):
        return []
    edits = items(get(arguments, "edits")) or [arguments]
    changes = [one for one in edits if first(one, *_OLD, *_NEW)]
    if changes:
        return [_replacement(path, changes)]
    written = first(arguments, "content", "file_text")
    if written and name.lower().startswith(("write", "create")):
        return [Diff(path, _hunks("", written)[1:], "written")]
    return []


def redacted(diff: Diff) -> Diff:
    """A line is read without its sign, which would hide a secret from the rules."""
    clean = redaction.redact_text
    if redaction.holds_secrets(diff.path):
        lines = [
            hunk[0] if (hunk := _HUNK.match(one)) else one[:1] + redaction.redact_setting(one[1:])
            for one in diff.lines
        ]
    else:
        lines = [line[:1] + clean(line[1:]) for line in diff.lines]
    return Diff(clean(diff.path), lines, clean(diff.note))


def _replacement(path: str, changes: list[Any]) -> Diff:
    """Where in the file it is, is not known, so its hunks have no numbers."""
    lines = (line for one in changes for line in _hunks(first(one, *_OLD), first(one, *_NEW)))
    return Diff(path, ["@@" if line.startswith("@@") else line for line in lines][1:])


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _hunks(before: str, after: str) -> list[str]:
    """Only what lies between the equal start and end is compared, which keeps large files quick."""
    old, new = _lines(before), _lines(after)
    start = max(_shared(old, new) - _CONTEXT, 0)
    end = max(_shared(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    if min(len(old), len(new)) <= _MOST_COMPARED:
        groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
    lines = []
    for group in groups:
        (_, a, _, b, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        lines.append(f"@@ -{_span(start + a, a_end - a)} +{_span(start + b, b_end - b)} @@")
        for tag, a, a_end, b, b_end in group:
            lines += ((" " if tag == "equal" else "-") + line for line in old[a:a_end])
            lines += (f"+{line}" for line in new[b:b_end] if tag != "equal")
    return lines


def _shared(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _span(start: int, length: int) -> str:
    return f"{start + bool(length)},{length}"
