"""The file edits in the results of Claude Code's tools.

It records a file with LF whatever its line endings are, and leaves a large file's old content out.
Its patches have two spaces for each leading tab.
"""

from agent_sidecar_protocol._claude import EDITING_TOOLS

from ...workspace import hunks
from ..jsonl import Record, number, part, parts, string
from ..transcripts.edit_writer import EditWriter


def store(edits: EditWriter, call: str | None, asked: Record, output: str, details: Record) -> None:
    """For a call that succeeded. Subagents' results have no `details`, so `asked` must do."""
    arguments, tool = part(asked, "arguments"), asked.get("name")
    if tool not in EDITING_TOOLS and "structuredPatch" not in details:
        return
    path = string(details, "filePath") or string(arguments, "file_path")
    before = string(details, "originalFileContents") or string(details, "originalFile")
    if tool == "NotebookEdit":
        sides = (string(details, name) for name in ("original_file", "updated_file"))
        edits.change(call, string(arguments, "notebook_path"), *sides, endings="kept")
    elif tool == "Write" or details.get("type") in ("create", "update"):
        after = string(details if "content" in details else arguments, "content")
        if details.get("type") == "create" or (not details and output.startswith("File created")):
            edits.create(call, path, after)
        else:
            patch = _patch(details, []) if before is None else None
            edits.change(call, path, before, after, patch=patch, endings="lost")
    elif changes := _replacements(details) or _replacements(arguments):
        pairs = [(old, new) for old, new, _ in changes]
        if not before and len(pairs) == 1 and not pairs[0][0] and "File created" in output:
            edits.create(call, path, pairs[0][1])
        elif before is not None and (after := _replaced(before, changes)) is not None:
            edits.change(call, path, before, after, endings="kept")
        else:
            edits.change(call, path, patch=_patch(details, pairs) or hunks.of_replacements(pairs))
    else:
        edits.change(call, path, patch=_patch(details, []))


def _replacements(edit: Record) -> list[tuple[str, str, bool]]:
    """Each old and new text, and whether it was replaced everywhere."""
    found = []
    for one in parts(edit, "edits") or [edit]:
        old, new = (one.get(f"{side}String", one.get(f"{side}_string")) for side in ("old", "new"))
        if not (isinstance(old, str) and isinstance(new, str)):
            return []
        found.append((old, new, bool(one.get("replaceAll") or one.get("replace_all"))))
    return found


def _replaced(text: str, changes: list[tuple[str, str, bool]]) -> str | None:
    for old, new, everywhere in changes:
        if old not in text or (text and not old):
            return None
        if not new and not old.endswith("\n") and f"{old}\n" in text:
            old += "\n"  # deleting a text takes its line break too
        text = text.replace(old, new, -1 if everywhere else 1)
    return text


def _patch(details: Record, replaced: list[tuple[str, str]]) -> str | None:
    lines = []
    for hunk in parts(details, "structuredPatch"):
        if isinstance(own := hunk.get("lines"), list):
            lines += [f"@@ -{number(hunk, 'oldStart')} +{number(hunk, 'newStart')} @@", *own]
    text = "".join(f"{line}\n" for line in lines)
    return hunks.annotated(text, "tabs as spaces", replaced) if text else None
