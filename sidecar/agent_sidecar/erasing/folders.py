"""Erasing in a session's folder, whether it is open, closed or in the trash."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import SidecarError

from ..sessions import undo
from ..sessions.data_dir import is_foreign, not_found, read_summary
from ..sessions.storage import Storage
from ..store import (
    bookmarks,
    captures,
    checkpoints,
    erasing,
    finding,
    session_file,
    side_data,
    unused_space,
)
from ..store.checkpoints import Stored
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..support import files, layout, other_owners
from ..support.layout import ATTACHMENT_LINKS, ATTACHMENTS, DATABASE, UNDO, UNDO_MARKER
from ..support.secret import utf8
from ..workspace.edits import local_path
from .search import STILL_THERE, Search

_Connection = AbstractContextManager[Database]
_UNREAD_GRAPH = "it is encrypted or unreadable here: delete the thread if it may hold the text"
_UNFINISHED = "its host will send the whole reply again: run erase again once it has ended"
_UNDER_WAY = "a rewind that needs it has not ended: run erase again"


@attrs.define
class Leads:
    """What the sessions name outside their own files."""

    checkpoints: dict[Path, list[Stored]] = attrs.Factory(dict)
    """By the database that has their rows."""
    sources: set[Path] = attrs.Factory(set)
    files: set[Path] = attrs.Factory(set)
    workspaces: set[Path] = attrs.Factory(set)

    def follow(self, path: Path, db: Database) -> None:
        session, cwd = db.row("SELECT id, cwd FROM session") or ("", None)
        if rows := checkpoints.list_all(db):
            self.checkpoints[path] = rows
        self.workspaces.update(Path(one) for one in (cwd, *(r.workspace for r in rows)) if one)
        mark, capture = bookmarks.read(db, session), captures.read(db)
        names = [*(mark.stamps if mark else ()), capture.transcript if capture else None]
        self.sources.update(Path(one.partition(bookmarks.INLINE)[0]) for one in names if one)
        for given in finding.edited_paths(db):
            with suppress(ValueError):
                self.files.add(Path(cwd or "") / local_path(given))
        self.files.update(Path(top or "", name) for top, name in finding.saved_paths(db))


class Access(NamedTuple):
    connect: Callable[[Path], _Connection] = session_file.connect
    is_unused: bool = False
    """No one has the session open, and no one can open it meanwhile."""


@contextmanager
def reaching(storage: Storage, folder: Path) -> Iterator[Access]:
    """Keep a folder in its place, and give the means to connect to the databases in it."""
    data_dir = storage.data_dir
    is_live = folder.parent == data_dir.sessions
    name = folder.name if is_live else folder.name.partition("-")[2]
    with data_dir.presence.guard(name):
        if not (is_live and data_dir.presence.is_open_anywhere(name)):
            yield Access(is_unused=True)
            return
        if (stored := read_summary(folder, name)) is None:
            raise not_found(name)
    with storage.sessions.borrowed(stored.id):  # a writer is never waited for under the guard

        def connect(path: Path) -> _Connection:
            is_own = path == folder / DATABASE
            return storage.sessions.connection(stored.id) if is_own else session_file.connect(path)

        yield Access(connect)


def erase(storage: Storage, search: Search, leads: Leads, folder: Path) -> None:
    database, done = folder / DATABASE, set[Path]()

    def in_saved_states() -> None:
        for path in sorted({*(folder / UNDO).glob("*.db")} - done):
            done.add(path)
            with search.trying(path), session_file.connect(path) as saved:
                if path.with_suffix(UNDO_MARKER).exists():
                    finding.find(saved, search.checking(path, _UNDER_WAY), search.secret)
                else:
                    in_database(search, path, saved)
                leads.follow(path, saved)

    if is_foreign(folder):
        for path in files.files_under(folder):
            with search.trying(path):
                in_any_file(search, path, search.checking(path, other_owners.HOST), "host's file")
        return
    if search.changes and any((folder / UNDO).glob(f"*{UNDO_MARKER}")):
        with search.trying(database):
            undo.settle_folder(folder)
    with search.trying(folder), ExitStack() as stack:
        connect, is_unused = Access()
        with search.trying(database):
            connect, is_unused = stack.enter_context(reaching(storage, folder))
        in_saved_states()  # first, so that an undo meanwhile brings nothing back
        is_ours = database.exists()
        names: dict[str, str] = {}
        with search.trying(database), connect(database) if is_ours else nullcontext() as db:
            if db:
                search.sessions[folder] = db.value("SELECT id FROM session")
                names = side_data.attachment_names(db)
                _in_attachments(search, folder, names)  # while their names are known
                if in_database(search, database, db, is_unused=is_unused) and search.changes:
                    done.clear()  # a host's write may have moved rows into them meanwhile
                leads.follow(database, db)
        if folder not in search.sessions:
            _in_attachments(search, folder, names)
        in_saved_states()
        _in_other_files(search, folder, {database, *done} if is_ours else done)


def replace_commits(storage: Storage, folder: Path, commits: dict[str, str]) -> None:
    with reaching(storage, folder) as access:
        for path in filter(Path.exists, [folder / DATABASE, *(folder / UNDO).glob("*.db")]):
            with access.connect(path) as db, db.transaction(write=True):
                erasing.replace_commits(db, commits)


def in_database(
    search: Search, path: Path, db: Database, shown: Path | None = None, *, is_unused: bool = False
) -> bool:
    """Returns whether it held the text. `shown` is the archive that the file came out of."""
    shown, secret = shown or path, search.secret
    with db.transaction(write=search.changes):
        held = finding.find(db, search.finding(shown), secret)
        is_open = not is_unused and shown.name == DATABASE
        if is_open and finding.is_in_unfinished_reply(db, held):
            search.note_remaining(shown, "unfinished reply", _UNFINISHED)
        if held and search.changes:
            erasing.erase(db, secret, held)
    if held.cut_titles:
        search.note_found(shown, "title that holds its beginning")
    if held.unread_graph_rows:
        search.note_remaining(shown, "LangGraph state, not checked", _UNREAD_GRAPH)
    log = session_file.log_of(path)

    def in_bytes(look: finding.Look, what: str) -> bool:
        in_log = log.exists() and search.in_file(log, look, what)
        return in_log or search.in_database_bytes(path, look, what)

    is_held = bool(held) or (not search.is_scan and in_bytes(search.finding(shown), "deleted data"))
    if search.changes and is_unused:
        unused_space.clear(db, path)
    elif search.changes:
        unused_space.compact(db)
    if search.changes and is_held:
        with db.transaction(write=False):
            left = finding.find(db, search.checking(shown), secret, earlier=held)
        if left.cut_titles:
            search.note_remaining(shown, "title", STILL_THERE)
        if not left:
            in_bytes(search.checking(shown), "the file's bytes")
    return is_held


def _in_attachments(search: Search, folder: Path, names: dict[str, str]) -> None:
    links = list(files.files_under(folder / ATTACHMENT_LINKS))
    for path in (*links, *files.files_under(folder / ATTACHMENTS)):
        with search.trying(path):
            is_named = search.secret.is_in(utf8(names.get(path.name, "")))
            if search.in_file(path, search.finding(path), "attachment") or is_named:
                for one in (
                    *(link for link in links if link.name.startswith(f"{path.name}.")),
                    path,
                ):
                    drop(search, one)


def _in_other_files(search: Search, folder: Path, databases: set[Path]) -> None:
    """VS Code's original is a copy that we made. Anything else there is a host's."""
    done = {f"{path}{suffix}" for path in databases for suffix in layout.SQLITE_SUFFIXES}
    for path in files.files_under(folder):
        if str(path) in done or path.relative_to(folder).parts[0] in (
            ATTACHMENTS,
            ATTACHMENT_LINKS,
        ):
            continue
        with search.trying(path):
            if path.parent == folder and path.match(layout.ADOPTED.format("*") + "*"):
                if in_any_file(search, path, search.finding(path), "VS Code's original file"):
                    drop(search, path)
            else:
                in_any_file(search, path, search.checking(path, other_owners.HOST), "host's file")


def in_any_file(search: Search, path: Path, look: finding.Look, what: str) -> bool:
    """Another program's database is also read by rows, since its pages may split the text."""
    if search.in_file(path, look, what):
        return True
    if path.suffix != ".db" or search.is_scan or not os.path.getsize(path):
        return False
    with suppress(SidecarError), as_sidecar_errors(), Database(path, read_only=True) as db:
        return bool(finding.find_cells(db, lambda _, data: look(what, data), any_type=True))
    return False


def drop(search: Search, path: Path) -> None:
    if search.changes:
        files.remove_file(path, missing_ok=True)
        files.sync(path.parent)
