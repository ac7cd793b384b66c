"""A `session.db`: VS Code's at any schema, or a copy of one of ours."""

import os
import shutil
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions import attachments
from ..sessions.adoption import read_vscode
from ..sessions.data_dir import read_summary
from ..store import events, migrations, session_file, side_data, summary
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..store.whole_file import dump, integrity, untrusted, vscode_writer
from ..support import files
from ..support.layout import ATTACHMENTS, DATABASE
from .format import Export, Format, Import
from .whole_session import Stage, read_attachments, take_in


def _recognizes(file: Import) -> bool:
    path = file.path
    try:
        with as_sidecar_errors():
            header = session_file.read_header(path)
    except SidecarError:
        return path.name == DATABASE  # importing it will say what is wrong
    return header.is_ours or (not header.application_id and header.version > 0)


def _read(file: Import) -> None:
    storage, task, path = file.storage, file.task, file.path
    is_ours = session_file.read_header(path).is_ours
    folder = path.resolve().parent
    # Copying a live file of this process would drop its locks.
    if is_ours and path.resolve() == storage.data_dir.sessions.resolve() / folder.name / DATABASE:
        with storage.data_dir.presence.guard(folder.name):
            found = read_summary(folder, folder.name)
        file.sessions += [found.id] if found else []
        return

    def fill(stage: Stage) -> None:
        names: dict[str, str] = {}
        with storage.data_dir.presence.scratch() as scratch:
            task.step(f"reading {path}", 0)
            copy = _copy(path.resolve(), scratch / DATABASE)
            try:
                with as_sidecar_errors():
                    if is_ours:
                        names = _read_ours(stage.db, copy)
                    else:
                        name = folder.name if path.name == DATABASE else path.stem
                        read_vscode(stage.db, copy, Summary(id=name or path.stem))
            except SidecarError as error:
                raise SidecarError(error.kind, str(error).replace(str(copy), str(path))) from None
        attached = folder / ATTACHMENTS
        if path.name == DATABASE and not files.is_link(attached):  # a link could lead anywhere
            paths = attachments.named(attached, files.files_under(attached), names)
            for attachment in read_attachments(paths):
                stage.attach(attachment)

    take_in(file, fill)


def _copy(path: Path, copy: Path) -> Path:
    """With its journal or log, so that SQLite recovers the copy and never touches the source."""
    before = _states(path)
    for suffix, (_, modified) in before.items():
        shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        os.utime(f"{copy}{suffix}", ns=(modified, modified))
    if _states(path) != before:
        raise SidecarError(ErrorKind.BUSY, f"another program is writing to {path}")
    return copy


def _states(path: Path) -> dict[str, tuple[int, int]]:
    parts = {suffix: Path(f"{path}{suffix}") for suffix in ("", "-journal", "-wal")}
    found = {suffix: part.stat() for suffix, part in parts.items() if files.is_regular_file(part)}
    return {suffix: (stat.st_size, stat.st_mtime_ns) for suffix, stat in found.items()}


def _read_ours(db: Database, copy: Path) -> dict[str, str]:
    """Returns the names of its attachments."""
    with untrusted.opened(copy) as source:
        migrations.migrate(source)
        integrity.verify(source)
        summary.write(db, summary.read(source))
        dump.reserve_sequences(db, events.last_sequence(source), events.inherited_through(source))
        for item in dump.items(source):
            dump.put(db, item)
        return side_data.attachment_names(source)


def _write(out: Export) -> None:
    items = out.in_steps(dump.items_but_events(out.db))
    vscode_writer.write(out.path, items, summary.read(out.db).title)


FORMAT = Format(
    name="vscode",
    recognizes=_recognizes,
    read=_read,
    write=_write,
)
