"""Opening a session, which may first have to be made or adopted."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store import session_file, summary
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import files, reserve
from ..support.layout import DATABASE, UNDO, UNDO_MARKER
from .data_dir import DataDir
from .storage import Storage

logger = logging.getLogger(__name__)


def open_session(
    storage: Storage,
    session: str,
    *,
    create: bool,
    adopt: bool,
    title: str | None,
    cwd: str | None,
    forked_from: str | None = None,
) -> bool | None:
    """Returns whether the session was created, or None if it is absent and stays so."""
    origin = _as_fork(storage, session, forked_from) if forked_from else {}
    wanted = Summary(id=session, title=title, cwd=cwd, host=storage.host_name, **origin)
    # A new session's time goes to its syncs, which may as well overlap with others'.
    with (
        storage.sessions.turnstile.passing() if storage.data_dir.exists(session) else nullcontext()
    ):
        return _open(storage, wanted, origin, create=create, adopt=adopt)


def _open(
    storage: Storage, wanted: Summary, origin: dict[str, Any], *, create: bool, adopt: bool
) -> bool | None:
    session = wanted.id
    if foreign := storage.data_dir.foreign_folder(session):
        if not adopt:
            raise session_file.foreign(foreign / DATABASE)
        from . import adoption  # few hosts need it

        adoption.adopt(storage.data_dir, foreign, wanted)
    while True:
        created = (
            create
            and not storage.data_dir.exists(session)
            and create_session(storage.data_dir, wanted)
        )
        if not create and not storage.data_dir.exists(session):
            return None
        try:
            storage.sessions.open(session)
            break
        except SidecarError as error:
            if error.kind is not ErrorKind.SESSION_NOT_FOUND:  # another process just deleted it
                raise
    try:
        if not created:
            take_up(storage, session)
            _fill_in(storage, session, wanted.title, wanted.cwd, origin)
    except BaseException:
        storage.sessions.close(session)
        raise
    return created


def take_up(storage: Storage, session: str) -> None:
    """For a session that a host has just opened, and will keep open."""
    folder = storage.data_dir.folder(session)
    if storage.data_dir.presence.is_deleting_elsewhere(folder.name):
        raise SidecarError(ErrorKind.BUSY, f"another process is deleting session {session!r}")
    try:
        with as_sidecar_errors():  # for a session that was brought here by hand, in mid-rewind
            settle_rewind(folder)
    except SidecarError as error:  # the session must still open; the next try may do better
        logger.warning("an interrupted rewind could not be undone yet (%s)", error.kind)


def settle_rewind(folder: Path) -> None:
    """Finish or roll back a rewind whose marker is still in a session's folder."""
    if any(name.endswith(UNDO_MARKER) for name in files.names_in(folder / UNDO)):
        from . import undo  # most opens need none of its code

        undo.settle_folder(folder)


def create_session(data_dir: DataDir, wanted: Summary) -> bool:
    """False if another process was first. The folder may exist, with a host's own files in it."""
    folder, path = data_dir.folder(wanted.id), data_dir.database(wanted.id)
    files.make_folder(data_dir.sessions)
    with data_dir.presence.scratch() as draft:
        with session_file.draft(draft / DATABASE) as db:
            summary.write(db, wanted)
        files.sync_tree(draft)
        with data_dir.presence.changing(folder.name):
            data_dir.refuse_half_landed(folder.name)
            if path.exists():
                return False
            if session_file.log_of(path).exists():
                raise SidecarError(ErrorKind.CORRUPT, f"{folder} holds a log without its database")
            if folder.is_dir():
                folder.chmod(0o700)
                files.move_to_vacant(draft / DATABASE, path)
            else:
                files.move_to_vacant(draft, folder)
    reserve.set_aside(data_dir.root)
    return True


def _as_fork(storage: Storage, session: str, source: str) -> dict[str, Any]:
    """The fields of its summary that make a session a fork."""
    from . import family  # most opens need none of its code

    if source == session:
        raise SidecarError(ErrorKind.CONFLICT, f"session {session!r} cannot be its own fork")
    family.refuse_cycle(storage, source, session)
    with storage.data_dir.reading(source) as (_, parent):
        fork = family.descendant(parent, Summary(id=session), "fork")
    return {"kind": fork.kind, "parent": fork.parent, "root": fork.root, "depth": fork.depth}


def _fill_in(
    storage: Storage, session: str, title: str | None, cwd: str | None, origin: dict[str, Any]
) -> None:
    """Opening never replaces a title: the user may have chosen it."""
    with storage.sessions.transaction(session, write=False) as db:
        stored = summary.read(db)
    title = title if stored.title is None else None
    cwd = cwd if stored.cwd is None else None
    origin = origin if stored.parent is None else {}
    if title is not None or cwd is not None or origin:
        with storage.sessions.transaction(session, write=True) as db:
            summary.update(db, title=title, cwd=cwd, **origin)
