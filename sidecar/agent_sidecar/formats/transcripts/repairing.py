"""Repairing a session that older readers imported, from its own events, when its source is gone."""

from contextlib import closing

from agent_sidecar_protocol import Event

from ...sessions.storage import Storage
from ...store import bookmarks, events, file_edits, merging, summary
from . import updating
from .event_writer import EventWriter, Progress
from .reader import Origin, Reader

_OLD_EXIT = {"kind": "normal", "reason": "imported"}


def repair(format: type[Reader], storage: Storage, session: str) -> int:
    """Each stored `source_record` is read again. Returns how many events are new."""
    with storage.writing_quietly(session) as db, updating.scratch_session(storage, session) as new:
        if updating.current_bookmark(db, session):
            return 0
        stored = summary.read(db)
        own, parent = (
            one and one.removesuffix(f".{format.tool}") for one in (session, stored.parent)
        )
        log = EventWriter(new, Progress(), stored.created_at, stored.cwd)
        reader = format(log, Origin(own, parent, stored.kind))
        turn = None
        with closing(events.forward(db, 0)) as found:
            for event, _ in found:
                if _is_imported(event):
                    if event.turn_id != turn and not reader.is_injected(event):
                        log.progress.turn = event.turn_id
                    turn = event.turn_id
                    _replay(reader, event)
        log.finish()
        file_edits.drop_calls(new, {edit.tool_call_id for edit in file_edits.list_matching(db)})
        added = updating.merge(db, reader, merging.Reading(new, log.keys, (), None), None)
        bookmarks.write(db, updating.bookmark_of(reader, session))
        return added


def _is_imported(event: Event) -> bool:
    """A compaction is left where it is, like a host's own event: the merge renumbers its cutoff."""
    has_form = isinstance(event.payload, dict) and "/" in (event.id or "")
    return has_form and event.type != events.COMPACTION


def _replay(reader: Reader, event: Event) -> None:
    log = reader.log
    before, log.replayed = log.last, event
    if event.type == events.SOURCE_RECORD:
        reader.read(event.payload)
    else:
        log.begin(None, None)
        if event.payload != _OLD_EXIT:
            reader.replay(event)
    if event.abandoned:
        events.set_abandoned(log.db, before + 1, log.last, True)
