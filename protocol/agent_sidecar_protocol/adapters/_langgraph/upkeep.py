"""Deleting a thread or some of its checkpoints, and copying one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

import agent_sidecar_protocol as wire

from ...errors import ErrorKind, SidecarError
from . import logs, stored
from .reading import Thread
from .stored import Codec, Key, Record

Records = dict[Key, Record]


def delete(thread: Thread) -> None:
    """A session that another process has open cannot be moved to the trash, so it is emptied."""
    try:
        thread.sessions.delete(thread.session)
    except SidecarError as error:
        if error.kind is not ErrorKind.BUSY or not _empty(thread):
            raise


def _empty(thread: Thread) -> bool:
    """Returns whether nothing is left."""
    session = thread.session
    calls: list[wire.Call[Any]] = [thread.setting(key, None) for key in thread.entries(stored.ALL)]
    calls += [
        wire.DeleteAllTurns(session=session),
        wire.UpdateSession(session=session, title=""),
        thread.listing(stored.ALL, limit=1),
        wire.ListEvents(session=session, raw=True, limit=1),
    ]
    results = thread.batch(calls)
    return not results or not (results[-2] or results[-1].events)


def keep_latest(thread: Thread) -> None:
    def doomed(records: Records) -> set[Key]:
        latest = {key.namespace: key for key in sorted(records)}
        needed = {one for key in latest.values() for one in _needed_by(thread.codec, records, key)}
        return records.keys() - latest.values() - needed

    _remove(thread, doomed)


def delete_runs(thread: Thread, runs: Collection[str]) -> None:
    def doomed(records: Records) -> set[Key]:
        codec = thread.codec
        keys = {key for key in records if str(_metadata(codec, records[key]).get("run_id")) in runs}
        for key in records.keys() - keys:
            if next(_needed_by(codec, records, key), None) in keys:
                message = (
                    f"a DeltaChannel of thread {thread.id!r} is rebuilt from these runs' writes"
                )
                raise SidecarError(ErrorKind.CONFLICT, message)
        return keys

    _remove(thread, doomed)


def _metadata(codec: Codec, record: Record) -> Any:
    return codec.loads(record.metadata)


def _needed_by(codec: Codec, records: Records, key: Key) -> Iterator[Key]:
    """The ancestors from whose writes a checkpoint's delta channels are rebuilt, nearest first."""
    record = records[key]
    channels = set(_metadata(codec, record).get("counters_since_delta_snapshot") or ())
    while (channels := channels - record.inline.keys() - record.logged.keys()) and record.parent:
        if (key := Key(key.namespace, record.parent)) not in records:
            return
        yield key
        record = records[key]


def _remove(thread: Thread, choose: Callable[[Records], set[Key]]) -> None:
    """Delete the chosen checkpoints, their writes, and the rows that no other refers to."""
    while True:
        entries = thread.entries(stored.ALL)
        records = _records(thread.codec, entries)
        if not (doomed := choose(records)):
            return
        kept = [record for key, record in records.items() if key not in doomed]
        try:
            thread.batch(list(_removals(thread, entries, doomed, kept)))
            return
        except SidecarError as error:
            if error.kind is not ErrorKind.CONFLICT:  # that is, a checkpoint came meanwhile
                raise


def _removals(
    thread: Thread, entries: dict[str, str], doomed: set[Key], kept: list[Record]
) -> Iterator[wire.Call[Any]]:
    spans: dict[str, dict[int, int]] = defaultdict(dict)
    for logged in (logged for record in kept for logged in record.logged.values()):
        for run in logged.runs:
            spans[logged.log][run.row] = max(run.stop, spans[logged.log].get(run.row, 0))
    for key, value in entries.items():
        if key.startswith(stored.HEADS):
            is_used = spans.get(key.removeprefix(stored.HEADS))
            head = logs.new_head(logs.next_number(value)) if is_used else None
            yield thread.setting(key, head, expected=wire.Expected(value=value))
        elif key.startswith(stored.ROWS):
            log, start = stored.parse_row_key(key)
            if not any(row <= start < stop for row, stop in spans[log].items()):
                yield thread.setting(key, None)
        elif key.startswith(stored.CHECKPOINTS) and Key.parse(key)._replace(task=None) in doomed:
            yield thread.setting(key, None)


def _records(codec: Codec, entries: dict[str, str]) -> Records:
    keys = (Key.parse(key) for key in entries if key.startswith(stored.CHECKPOINTS))
    return {key: codec.unpack(entries[key.text], Record) for key in keys if key.task is None}


def copy(source: Thread, target: Thread) -> None:
    """A new thread is a fork. One that exists gains the checkpoints, and keeps its own."""
    turns = source.sessions.within(source.session, wire.ListTurns(session=source.session))
    if turns is None or source.session == target.session:
        return
    same_ids = {turn.turn_id: turn.turn_id for turn in turns}
    try:
        source.sessions.call(
            wire.ForkSession(
                session=source.session, new_session=target.session, turn_id_mapping=same_ids
            )
        )
    except SidecarError as error:
        if error.kind is not ErrorKind.ALREADY_EXISTS:
            raise
        entries = _with_new_logs(source.codec, source.entries(stored.ALL))
        target.batch([target.setting(key, value) for key, value in entries], create=True)


def _with_new_logs(codec: Codec, entries: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The target may have logs of the same names from an earlier copy, which have since grown."""
    names: dict[str, str] = defaultdict(logs.new_log)
    for key, value in entries.items():
        if key.startswith(stored.HEADS):
            key = stored.HEADS + names[key.removeprefix(stored.HEADS)]
        elif key.startswith(stored.ROWS):
            log, start = stored.parse_row_key(key)
            key = stored.row_key(names[log], start)
        elif key.startswith(stored.CHECKPOINTS) and Key.parse(key).task is None:
            record = codec.unpack(value, Record)
            for logged in record.logged.values():
                logged.log = names[logged.log]
            value = codec.pack(record)
        yield key, value
