"""Taking in a file that holds a whole session, for the first time or again.

The session is built in a scratch folder, which then moves in or is merged. A receipt keeps a
digest of each imported item, and so tells a change in the source from a change by the host.
"""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import attrs

from agent_sidecar_protocol import Event, LocalTurn, ReviewedFile, Turn, disk_name

from ..sessions import attachments
from ..sessions.storage import Storage
from ..store import (
    bookmarks,
    erasing,
    events,
    finding,
    session_file,
    side_data,
    summary,
    unused_space,
)
from ..store.database import Database
from ..store.summary import Summary
from ..store.whole_file import dump
from ..store.whole_file.dump import DatedEdit, Draft, Item, Metadata, TurnData
from ..support import files
from ..support.fingerprints import Fingerprints
from ..support.layout import ATTACHMENTS, DATABASE
from ..support.secret import utf8
from .format import Import


@attrs.frozen(kw_only=True)
class Attachment:
    name: str
    content: bytes


@attrs.frozen
class Stage:
    """The session being built. A format writes its summary and items to `db`."""

    db: Database
    folder: Path
    warnings: list[str]

    def attach(self, attachment: Attachment) -> None:
        path = self.folder / ATTACHMENTS / disk_name(attachment.name)
        files.make_folder(path.parent, durable=False)
        path.touch(mode=0o600)
        path.write_bytes(attachment.content)
        side_data.name_attachment(self.db, path.name, attachment.name)


@attrs.frozen
class _Receipt:
    source: str
    digests: dict[str, str]

    def store(self, db: Database) -> None:
        side_data.set_metadata(
            db, bookmarks.RECEIPT_KEY, json.dumps(attrs.asdict(self, recurse=False))
        )


def take_in(file: Import, fill: Callable[[Stage], None]) -> None:
    storage, source = file.storage, file.path
    with storage.data_dir.presence.scratch() as folder:
        with session_file.draft(folder / DATABASE) as db:
            stage = Stage(db, folder, file.warnings)
            fill(stage)
            file.task.step(f"comparing {source.name}", 0.8)
            attached = {
                name: folder / ATTACHMENTS / stored
                for stored, name in side_data.attachment_names(db).items()
            }
            digests = _digests(itertools.chain(dump.items(db), read_attachments(attached)))
            receipt = _Receipt(str(source.resolve()), digests)
            had_erased = _leave_out_erased(storage, db, attached)
            wanted = summary.read(db)
            session, is_stored = _place(storage, wanted, receipt)
            if file.passes_over(session):
                return
            if session != wanted.id:
                file.warnings.append(
                    f"{source}: {wanted.id!r} is another session; this is {session!r}"
                )
            if is_stored:
                file.added_events += _merge(storage, session, stage, attached, receipt)
                with storage.writing_quietly(session) as stored_db:
                    _stamp(stored_db, session, file)
            else:
                # With no host's name on it, no host's clean-up takes it for an orphan.
                summary.write(db, attrs.evolve(wanted, id=session, host=None, owner=None))
                receipt.store(db)
                _stamp(db, session, file)
                added = events.count(db)
        if not is_stored:
            if had_erased:
                with session_file.connect(folder / DATABASE) as db:
                    unused_space.compact(db)
            files.make_folder(storage.data_dir.sessions)
            files.sync_tree(folder)
            storage.data_dir.move_in(folder, session)
            file.added_events += added
    file.sessions.append(session)


def _leave_out_erased(storage: Storage, db: Database, attached: dict[str, Path]) -> bool:
    """Returns whether the database held a text that has been erased here."""
    if not (erased := Fingerprints(storage.data_dir.root)):
        return False
    for name, path in list(attached.items()):
        if erased.is_in(utf8(name)) or erased.is_in(path.read_bytes()):
            attached.pop(name).unlink()
    if held := finding.find(db, lambda _, data: erased.is_in(data), erased):
        erasing.erase(db, erased, held)
    return bool(held)


def _stamp(db: Database, session: str, file: Import) -> None:
    """Lets the import of a folder pass over the file while it is unchanged."""
    mark = bookmarks.read(db, session) or bookmarks.Bookmark(session=session)
    if _read_receipt(db) and mark.stamps.get(file.name) != file.stamp:
        mark.stamps[file.name] = file.stamp
        bookmarks.write(db, mark)


def read_attachments(paths: dict[str, Path]) -> Iterator[Attachment]:
    for name, path in sorted(paths.items()):
        yield Attachment(name=name, content=path.read_bytes())


def _place(storage: Storage, wanted: Summary, receipt: _Receipt) -> tuple[str, bool]:
    """The first of `id`, `id-2`, ... that holds this session or is free, and which of the two."""
    data_dir, session, number = storage.data_dir, wanted.id, 1
    while data_dir.is_taken(session):
        if data_dir.exists(session) and not data_dir.foreign_folder(session):
            with data_dir.reading(session) as (db, stored):
                earlier = _read_receipt(db)
            if _is_same(stored, earlier, wanted, receipt):
                return session, True
        number += 1
        session = f"{wanted.id}-{number}"
    return session, False


def _is_same(stored: Summary, earlier: _Receipt | None, wanted: Summary, new: _Receipt) -> bool:
    # A VS Code file tells no more than its modification time, which unrelated files can share.
    if stored.created_at == wanted.created_at != wanted.updated_at:
        return True
    if earlier is None:
        return (stored.created_at, stored.title) == (wanted.created_at, wanted.title)
    if earlier.digests == new.digests:
        return True
    had, has = ({key for key in one.digests if key.startswith("Turn:")} for one in (earlier, new))
    return earlier.source == new.source and (not had or not has or not had.isdisjoint(has))


def _merge(
    storage: Storage, session: str, new: Stage, attached: dict[str, Path], got: _Receipt
) -> int:
    """Write what changed in the source and not here. Returns how many events that added."""
    with storage.sessions.borrowed(session):
        with storage.sessions.transaction(session, write=False) as db:
            earlier, stored = _read_receipt(db), summary.read(db)
        if earlier is None and stored.updated_at >= summary.read(new.db).updated_at:
            new.warnings.append(f"{got.source}: {session!r} is already here, and is no older")
            return 0
        base = earlier.digests if earlier else {}
        changed = {key for key, digest in got.digests.items() if base.get(key) != digest}
        if not changed:
            return 0

        def is_due(item: Item | Attachment, here: dict[str, str]) -> bool:
            return (key := _key(item)) in changed and here.get(key) == base.get(key)

        # Files first: the receipt must never name what a crash kept from arriving.
        here = _digests(read_attachments(attachments.by_name(storage, session)))
        for attachment in read_attachments(attached):
            if is_due(attachment, here):
                attachments.put(storage, session, attachment.name, attachment.content)
        with storage.sessions.transaction(session, write=True) as db:
            here, before = _digests(dump.items(db)), events.count(db)
            for item in dump.items(new.db):
                if is_due(item, here):
                    dump.put(db, item)
            if stored.title is None:
                summary.update(db, title=summary.read(new.db).title)
            _Receipt(got.source, base | got.digests).store(db)
            return events.count(db) - before


def _read_receipt(db: Database) -> _Receipt | None:
    text = side_data.metadata(db, bookmarks.RECEIPT_KEY)
    return None if text is None else _Receipt(**json.loads(text))


def _digests(items: Iterable[Item | Attachment]) -> dict[str, str]:
    return {_key(item): _digest(_values(item)) for item in items}


def _values(item: Item | Attachment) -> tuple[object, ...]:
    """An edit's newer fields count only where they are set, so that old receipts still hold."""
    return attrs.astuple(
        item,
        recurse=isinstance(item, DatedEdit),
        filter=lambda field, value: value is not None or field.name not in ("patch", "endings"),
    )


def _key(item: Item | Attachment) -> str:
    key: tuple[object, ...]
    match item:
        case Turn() | LocalTurn():
            key = (item.turn_id,)
        case TurnData():
            key = (item.turn_id, item.key)
        case DatedEdit():
            key = (item.edit.tool_call_id, item.edit.file_path)
        case Metadata():
            key = (item.key,)
        case Draft():
            key = (item.chat,)
        case ReviewedFile():
            key = (item.uri, item.nonce)
        case Event():
            key = (item.sequence, item.at, item.type)
        case Attachment():
            key = (item.name,)
    return f"{type(item).__name__}:{_digest(key)}"


def _digest(value: object) -> str:
    text = json.dumps(value, default=lambda content: hashlib.sha256(content).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:16]
