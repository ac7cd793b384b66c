"""What each tool call did to each file."""

from typing import Literal, TypeAlias

import attrs

from ..table import Path, Read, SessionRef, Write, omitted_if_none

__all__ = [
    "EditKind",
    "FileEdit",
    "FileEditContent",
    "FileEditInfo",
    "ListFileEdits",
    "ReadFileEditContent",
    "StoreFileEdit",
]

EditKind: TypeAlias = Literal["edit", "create", "delete", "rename"]


@attrs.frozen(kw_only=True)
class FileEditInfo:
    """An edit without its contents. `originalPath` is where a renamed file was."""

    turn_id: str
    tool_call_id: str
    file_path: str
    kind: EditKind
    original_path: str | None = None
    added_lines: int | None = None
    removed_lines: int | None = None


@attrs.frozen(kw_only=True)
class FileEdit(FileEditInfo):
    """An edit with the whole file before and after it. Empty content differs from none.

    Where those are not known, `patch` has the change as the hunks of a unified diff.
    """

    before_content: bytes | None = None
    after_content: bytes | None = None
    patch: str | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class FileEditContent:
    """`patch` comes only for a change that is known as a patch."""

    before_content: bytes | None = None
    after_content: bytes | None = None
    patch: str | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class StoreFileEdit(Write[None]):
    """Stores an edit, and appends its turn if that is missing.

    An edit of the same `toolCallId` and `filePath` is replaced, and moves to the end.
    `beforeContentFrom` and `afterContentFrom` name a file to read in place of the edit's own
    content. It must stay as it is until the reply.
    """

    method = "fileEdit/store"
    surface = "core"

    session: SessionRef
    edit: FileEdit
    before_content_from: Path | None = omitted_if_none()
    after_content_from: Path | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class ListFileEdits(Read[list[FileEditInfo]]):
    """Edits in the order stored: all of them, those of some tool calls, or those of a turn."""

    method = "fileEdit/list"
    surface = "core"

    session: SessionRef
    tool_call_ids: list[str] | None = None
    turn_id: str | None = None


@attrs.frozen(kw_only=True)
class ReadFileEditContent(Read[FileEditContent | None]):
    """The file before and after an edit, byte for byte."""

    method = "fileEdit/readContent"
    surface = "core"

    session: SessionRef
    tool_call_id: str
    file_path: str
