"""Subagents that go on working after their parent's turn has stopped.

The turn's end checkpoint then comes too early: what they change after it would pass for the user's
own work, and never be taken back. Only their transcripts tell of that.
"""

import itertools
from typing import NamedTuple

import attrs

from ..history import turn_state
from ..rewind import agent_turns
from ..sessions import subagents
from ..sessions.storage import Storage
from ..store import captures, checkpoints, events, stand_ins, turns
from ..store.captures import Mark
from ..store.database import Database
from ..support import clock

_STEPS = ("session_init", *events.CONVERSATION, "interruption", "error")
_END_WITH_A_REPLY = ("claude-code", "codex")
"""Other agents' subagents may end with a tool's result, so that is no sign that they go on."""
_LONGEST_THOUGHT = 600_000_000
"""A subagent that has waited for its model for so many microseconds has been lost."""
_REPORT_DELAY = 10_000_000
"""How long after a subagent's last event its report may wake the parent."""


class _Subagent(NamedTuple):
    first: int
    last: int
    """The times of its first and latest events."""
    calls: list[tuple[int, int]]
    """From when until when its tools ran. For one that has not returned, that is `events.END`."""
    is_thinking: bool

    def ran_tools(self, mark: Mark, since: int, until: int) -> bool:
        return any(
            start < until and end > since and (end != events.END or _has_lived(mark, start))
            for start, end in self.calls
        )

    def is_at_work(self, mark: Mark) -> bool:
        is_calling = bool(self.calls) and self.calls[-1][1] == events.END
        return (is_calling or self.is_thinking) and _has_lived(mark, self.last)


def account_for(storage: Storage, session: str) -> None:
    """Call it once the transcripts of the session and of its subagents have been read."""
    with storage.data_dir.reading(session) as (db, about):
        found = subagents.at_any_depth(storage, db)
        helpers = [_read(own, about.host in _END_WITH_A_REPLY) for own, _, _ in found]
    if not helpers:
        return
    with storage.writing_quietly(session) as db:
        _join_reports(db, helpers)
        _drop_early_ends(db, helpers)
        if last := captures.last_mark(db):
            turn, mark = last
            if (
                is_waiting := any(one.is_at_work(mark) for one in helpers)
            ) != mark.awaits_subagents:
                captures.set_mark(db, turn, attrs.evolve(mark, awaits_subagents=is_waiting))


def _read(db: Database, ends_with_a_reply: bool) -> _Subagent:
    times = {type: [at for _, at in events.times(db, type)] for type in _STEPS}
    every = [at for found in times.values() for at in found]
    first, last = min(every, default=0), max(every, default=0)
    began, returned = times[events.TOOL_CALL], times[events.TOOL_RESULT]
    is_broken_off = agent_turns.was_broken_off(db)
    is_calling = not is_broken_off and bool(turn_state.pending_calls(db))
    # Parallel calls may be paired wrongly, but the pairs cover the same time.
    ends = itertools.chain(returned, itertools.repeat(events.END if is_calling else last))
    is_finished = is_broken_off or turn_state.recorded_end(db) not in (None, "empty")
    is_thinking = ends_with_a_reply and not is_finished and clock.now() - last < _LONGEST_THOUGHT
    return _Subagent(first, last, list(zip(began, ends, strict=False)), is_thinking)


def _has_lived(mark: Mark, at: int) -> bool:
    """Whether the turn's process was there by then. A subagent dies with an earlier one."""
    return bool(mark.process and mark.process[1] * 1_000_000 <= at)


def _join_reports(db: Database, helpers: list[_Subagent]) -> None:
    """A report wakes the agent as a prompt does, but the transcript has it in the turn before."""
    before = None
    for turn, mark in captures.marks(db).items():
        if not mark.is_on_stand_in(turn):
            before = turn
        elif (
            before
            and not mark.by_proxy
            and any(one.first < mark.at <= one.last + _REPORT_DELAY for one in helpers)
            and stand_ins.is_answered_in(db, mark, before)
        ):
            stand_ins.drop_end(db, before)
            stand_ins.merge(db, mark, before)
        else:
            before = None


def _drop_early_ends(db: Database, helpers: list[_Subagent]) -> None:
    """Such a turn then counts as cut short: it reaches to the next checkpoint, or the present."""
    ids, marks = turns.ids(db), captures.marks(db)
    for row, following in itertools.pairwise([*checkpoints.of_turns(db), None]):
        if row and row.at == "end" and (mark := marks.get(turn := ids[row.turn or 0])):
            until = following.created_at if following else events.END
            if any(one.ran_tools(mark, row.created_at, until) for one in helpers):
                stand_ins.drop_end(db, turn)
