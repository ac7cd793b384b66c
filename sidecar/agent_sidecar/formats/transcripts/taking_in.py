"""Importing one transcript: choosing its session, updating that, and linking it to its family."""

import hashlib
import tempfile
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ...store import bookmarks
from .. import jsonl
from ..format import Facts, Import
from ..homes import UUID
from . import relatives
from .inline import InlineSubagents
from .reader import Origin, Reader
from .transcript import LogFile, Transcript
from .updating import Update

_SPOOL_BYTES = 8 * 1024 * 1024


def take_in_log(format: type[Reader], file: Import) -> None:
    """For a file of JSON lines that holds one session."""
    origin = format.origin_of(file.path, file.head)
    if not origin.id:  # its first line is lost, but each agent also puts the id in the path
        origin = origin._replace(id=_id_in(file.path) or _digest(file.head[0], 24))
    times = (jsonl.microseconds(record.get("timestamp")) for record in file.head)
    transcript = LogFile(
        name=file.name,
        stamp=file.stamp,
        began=next(filter(None, times), file.modified),
        file=file,
        recognizes=format.recognizes,
        earlier=lambda: format.earlier_records(file),
    )
    take_in(format, file, origin, transcript)


def take_in(format: type[Reader], file: Import, origin: Origin, transcript: Transcript) -> None:
    complete: set[str] = set()  # subagents that were made with all that their parent says of them

    def take_in_subagent(session: str, part: Transcript, told: Facts) -> bool:
        if not file.storage.data_dir.exists(session):
            complete.add(session)
        if is_wanted := not file.passes_over(session):
            Update(file, format, Origin(session, origin.id), session, part, told=told).run()
        return is_wanted

    def update() -> tuple[str, Reader | None]:
        if file.passes_over(session := _session_for(format, file, origin)):
            return session, None
        with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            inline = InlineSubagents(transcript, spool, take_in_subagent)
            return session, Update(file, format, origin, session, transcript, inline).run()

    try:
        session, reader = update()
    except SidecarError as error:
        if error.kind is not ErrorKind.ALREADY_EXISTS:
            raise
        session, reader = update()  # another import has made it meanwhile
    if reader is None:
        return
    storage, progress = file.storage, reader.log.progress
    subagents = list(filter(storage.data_dir.exists, progress.subagents))
    file.sessions += [session, *subagents]
    file.next_files += reader.subagent_files(file.path)
    if "parent" in progress.facts and not relatives.link(storage, session):
        file.orphans.append(session)
    for subagent in reader.log.news_of.intersection(subagents):
        if subagent not in complete or "parent" in progress.facts:
            relatives.link(storage, subagent)


def _session_for(format: type[Reader], file: Import, origin: Origin) -> str:
    """Where a session of another folder has the same id, this one's gets a suffix."""
    data_dir, session = file.storage.data_dir, format.session_id(origin.id)
    if origin.cwd is None:
        return session
    other = format.session_id(f"{origin.id}-{_digest(origin.cwd, 8)}")
    if data_dir.exists(other) or not data_dir.exists(session):
        return other if data_dir.exists(other) else session
    with data_dir.reading(session) as (db, stored):
        mark = bookmarks.read(db, session)
    first_cwd = mark.progress["facts"].get("cwd") if mark else stored.cwd
    return session if first_cwd in (None, origin.cwd) else other


def _id_in(path: Path) -> str | None:
    named = UUID.findall(path.parent.name if path.stem == "events" else path.stem)
    return named[-1] if named else None


def _digest(value: object, length: int) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:length]
