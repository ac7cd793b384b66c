"""Writing one snapshot of a session to a new file."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from agent_sidecar_protocol import ExportSession

from ..sessions import attachments, copies
from ..sessions.storage import Storage
from ..store import summary
from ..store.whole_file import dump, vscode_writer
from ..support.task import Task
from . import markdown, own_jsonl

T = TypeVar("T")
_PARTS_PER_STEP = 1000


def export(storage: Storage, task: Task, params: ExportSession) -> None:
    with copies.copy_file(storage, task, params.session, Path(params.target_path)) as draft:
        attached = attachments.by_name(storage, params.session)
        with storage.sessions.transaction(params.session, write=False) as db:
            match params.format:
                case "vscode":
                    items = _in_steps(task, dump.items_but_events(db))
                    vscode_writer.write(draft, items, summary.read(db).title)
                case "jsonl":
                    _write_lines(task, draft, own_jsonl.lines(db, attached), "\n")
                case "markdown":
                    _write_lines(task, draft, markdown.blocks(db), "\n\n")


def _in_steps(task: Task, parts: Iterable[T]) -> Iterator[T]:
    for number, part in enumerate(parts):
        if number % _PARTS_PER_STEP == 0:
            task.step("exporting", 0)
        yield part


def _write_lines(task: Task, path: Path, lines: Generator[str, None, None], end: str) -> None:
    """Left half read, `lines` would keep a cursor open, and with it the connection's snapshot."""
    # A lone surrogate is only ever inside a JSON string, where Python's escape for it is JSON's.
    with (
        closing(lines),
        path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        file.writelines(line + end for line in _in_steps(task, lines))
