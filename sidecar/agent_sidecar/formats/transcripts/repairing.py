"""Repairing a session that older readers imported, from its own events, when its source is gone."""

import bisect
from contextlib import closing

import attrs

from agent_sidecar_protocol import Event

from ...sessions.storage import Storage
from ...store import bookmarks, events, file_edits, merging, summary
from ...support.fingerprints import Fingerprints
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
        erased = Fingerprints(storage.data_dir.root)
        log = EventWriter(new, Progress(), stored.created_at, stored.cwd, erased)
        reader = format(log, Origin(own, parent, stored.kind))
        turn = None
        renumbered = [(0, 0)]  # each stored event's number, and the last one that it has become
        with closing(events.forward(db, 0)) as found:
            for event, _ in found:
                if _is_imported(event):
                    if event.turn_id != turn and not reader.is_injected(event):
                        log.progress.turn = event.turn_id
                    turn = event.turn_id
                    _replay(reader, _with_new_cutoff(event, renumbered))
                    renumbered.append((event.sequence, log.last))
        log.finish()
        file_edits.drop_calls(new, {edit.tool_call_id for edit in file_edits.list_matching(db)})
        added = updating.merge(db, reader, merging.Reading(new, log.keys, ()), None)
        bookmarks.write(db, updating.bookmark_of(reader, session))
        return added


def _is_imported(event: Event) -> bool:
    return isinstance(event.payload, dict) and "/" in (event.id or "")


def _with_new_cutoff(event: Event, renumbered: list[tuple[int, int]]) -> Event:
    if event.type != events.COMPACTION or not (cutoff := events.cutoff_of(event)):
        return event
    _, moved = renumbered[bisect.bisect_right(renumbered, (cutoff, events.END)) - 1]
    return attrs.evolve(event, payload={**event.payload, events.CUTOFF: moved})


def _replay(reader: Reader, event: Event) -> None:
    log = reader.log
    before, log.replayed = log.last, event
    log.pass_over((event.id or "").rpartition("/")[0], None)
    if event.type == events.SOURCE_RECORD:
        reader.read(event.payload)
    else:
        log.begin(None, None)
        if event.payload != _OLD_EXIT:
            reader.replay(event)
    if event.abandoned:
        events.set_abandoned(log.db, before + 1, log.last, True)
