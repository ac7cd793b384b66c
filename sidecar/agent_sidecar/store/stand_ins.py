"""Handing each stand-in's checkpoints to the turn that the agent's transcript has for its prompt.

Few agents give a hook the id that their transcript uses, so most are matched by text and time. A
stand-in that matches nothing stays a turn of its own, as for a prompt that no person typed.
"""

import bisect
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import attrs

from agent_sidecar_protocol._content import text_of

from ..support import clock
from . import captures, contents, events, turns
from .captures import Mark
from .database import Database

_NEAR = 30_000_000
"""How far apart a hook and its prompt's record may be, in microseconds."""
_COMPARED_LENGTH = 200
_IN_A_TRANSCRIPT = (*events.CONVERSATION, events.DELTA, events.USAGE, events.TURN_END, "reasoning")
"""The types of a proxy's events that the transcript's own replace."""


class _Prompt(NamedTuple):
    sequence: int
    at: int
    turn: str


def replace_matched(db: Database) -> None:
    """Call it after a transcript has been read into a captured session."""
    marks = captures.marks(db)
    # A proxy goes on writing to its stand-in until the turn is over.
    waiting = [
        m for turn, m in marks.items() if m.is_on_stand_in(turn) and (m.end or not m.by_proxy)
    ]
    if waiting:
        db.script("PRAGMA defer_foreign_keys = ON")
        matcher = _Matcher(db, marks)
        for mark, turn in matcher.pairs(waiting):
            merge(db, mark, turn)
        for mark in filter(matcher.was_not_delivered, waiting):
            _drop(db, mark)
        contents.sweep(db)
    _place_by_time(db)


class _Matcher:
    def __init__(self, db: Database, marks: dict[str, Mark]) -> None:
        self._db = db
        self._times = sorted(mark.at for mark in marks.values())
        stand_ins = {mark.key for mark in marks.values()}
        self._taken = marks.keys() - stand_ins
        query = (
            "SELECT sequence, at, turns.id FROM events JOIN turns ON position = turn"
            " WHERE role = 'user' ORDER BY sequence"
        )
        self._prompts = [_Prompt(*row) for row in db.rows(query) if row[2] not in stand_ins]
        self._first = {one.turn: one for one in reversed(self._prompts)}
        self._words = cache(lambda n: _words(text_of(events.field(events.read(db, n), "content"))))

    def pairs(self, waiting: list[Mark]) -> Iterator[tuple[Mark, str]]:
        """The surest first, so that a doubtful match cannot take another's turn.

        Those that match nothing are left in `waiting`.
        """
        rules: list[Callable[[Mark], str | None]] = [self._by_id, self._by_text, self._by_time]
        for rule in (*rules, self._by_text_alone):
            # By text alone the last turn is taken, so the last prompt must choose first.
            newest_first = rule == self._by_text_alone
            for mark in sorted(waiting, key=lambda one: one.at, reverse=newest_first):
                if turn := rule(mark):
                    waiting.remove(mark)
                    self._taken.add(turn)
                    yield mark, turn
        for mark in waiting[:]:
            if not mark.queued_in and (turn := self._steered(mark)):
                waiting.remove(mark)
                yield mark, turn

    def was_not_delivered(self, mark: Mark) -> bool:
        """Whether a queued prompt began no turn: the one before took it in, or it was withdrawn."""
        if not mark.queued_in or mark.end == "stopped":
            return False
        until = self._next(mark)
        if any(one.at > mark.at for one in self._free(mark)) and until == events.END:
            return False
        replies = (
            "SELECT 1 FROM events WHERE at > ? AND at < ? AND (role = 'assistant' OR type = ?)"
        )
        if self._db.value(replies, mark.at, until, events.TOOL_CALL):
            return False
        last = max((one for one in self._prompts if one.at < mark.at), default=None)
        is_taken_in = last and last != self._first[last.turn] and self._is_same(mark, last)
        return bool(is_taken_in or mark.end) or clock.now() - mark.at > _NEAR

    def _by_id(self, mark: Mark) -> str | None:
        return mark.agents_id if mark.agents_id in self._first.keys() - self._taken else None

    def _by_text(self, mark: Mark) -> str | None:
        if mark.queued_in and self._next(mark) != events.END:
            return None  # it may have been withdrawn and sent again
        found = (one for one in self._free(mark) if self._is_same(mark, one))
        return _nearest(mark, found)

    def _by_time(self, mark: Mark) -> str | None:
        """An agent may expand what was typed, as it does a slash command."""
        near = (one for one in self._free(mark) if abs(one.at - mark.at) <= _NEAR)
        return _nearest(mark, (one for one in near if self._answered(one) < self._next(mark)))

    def _by_text_alone(self, mark: Mark) -> str | None:
        """For a transcript whose clock differs. A turn that has stopped must be in it by now."""
        free = (one for one in self._first.values() if one.turn not in self._taken)
        same = [one for one in free if mark.end == "stopped" and self._is_same(mark, one)]
        return max(same).turn if same else None

    def _steered(self, mark: Mark) -> str | None:
        """A prompt that was typed while a turn was at work belongs to that turn."""
        later = (one for one in self._during(mark) if one != self._first[one.turn])
        turn = _nearest(mark, (one for one in later if self._is_same(mark, one)))
        return turn if turn in self._taken and not turns.checkpoint_ref(self._db, turn) else None

    def _during(self, mark: Mark) -> Iterator[_Prompt]:
        until = self._next(mark)
        return (one for one in self._prompts if mark.at - _NEAR <= one.at <= until)

    def _free(self, mark: Mark) -> Iterator[_Prompt]:
        """An agent waits for its hook, so it cannot have answered before that began."""
        for one in self._during(mark):
            is_free = one.turn not in self._taken and one == self._first[one.turn]
            if is_free and self._answered(one) >= mark.at:
                yield one

    def _answered(self, prompt: _Prompt) -> int:
        at: int | None = self._db.value(
            "SELECT at FROM events WHERE turn = ? AND sequence > ?"
            " AND (+role = 'assistant' OR +type = ?) ORDER BY sequence LIMIT 1",
            turns.find(self._db, prompt.turn),
            prompt.sequence,
            events.TOOL_CALL,
        )
        return at or events.END

    def _next(self, mark: Mark) -> int:
        later = self._times[bisect.bisect_right(self._times, mark.at) :]
        return later[0] if later else events.END

    def _is_same(self, mark: Mark, prompt: _Prompt) -> bool:
        """opencode puts quotes around a prompt, and Gemini adds the files that it names."""
        typed = _words(mark.prompt)
        return bool(typed) and self._words(prompt.sequence).startswith(typed)


def _words(text: str) -> str:
    return " ".join(text[: _COMPARED_LENGTH * 4].split()).strip('"')[:_COMPARED_LENGTH]


def _nearest(mark: Mark, prompts: Iterator[_Prompt]) -> str | None:
    best = min(prompts, key=lambda one: abs(one.at - mark.at), default=None)
    return best.turn if best else None


def is_answered_in(db: Database, mark: Mark, turn_id: str) -> bool:
    """Whether the model has spoken in that turn since the stand-in began."""
    query = "SELECT 1 FROM events WHERE turn = ? AND at > ? AND (+role = 'assistant' OR +type = ?)"
    return bool(db.value(query, turns.find(db, turn_id), mark.at, events.TOOL_CALL))


def merge(db: Database, mark: Mark, turn_id: str) -> None:
    """The turn takes the stand-in's place."""
    stand_in, turn = turns.find(db, mark.key), turns.find(db, turn_id)
    if (earlier := captures.mark_of(db, turn_id)) is not None:  # its start is the turn's start
        db.run("UPDATE checkpoints SET turn = NULL WHERE turn = ? AND at = 'start'", stand_in)
        mark = attrs.evolve(mark, at=earlier.at, missed=earlier.missed)
    for type in _IN_A_TRANSCRIPT:
        db.run("DELETE FROM events WHERE turn = ? AND +type = ?", stand_in, type)
    if db.value("SELECT 1 FROM file_edits WHERE turn = ?", turn):
        db.run("DELETE FROM file_edits WHERE turn = ?", stand_in)
    for table in ("checkpoints", "events", "file_edits", "children"):
        db.run(f"UPDATE {table} SET turn = ? WHERE turn = ?", turn, stand_in)
    if ref := turns.checkpoint_ref(db, mark.key):
        turns.set_checkpoint_ref(db, turn_id, ref)
    db.run("DELETE FROM turns WHERE position = ?", stand_in)
    captures.set_mark(db, turn_id, attrs.evolve(mark, prompt=""))


def drop_end(db: Database, turn_id: str) -> None:
    """For a turn that has turned out to go on after its end checkpoint."""
    query = "UPDATE checkpoints SET turn = NULL WHERE turn = ? AND at = 'end'"
    db.run(query, turns.find(db, turn_id))
    db.run("UPDATE turns SET checkpoint_ref = NULL WHERE id = ?", turn_id)


def _drop(db: Database, mark: Mark) -> None:
    stand_in = turns.find(db, mark.key)
    db.run("UPDATE checkpoints SET turn = NULL WHERE turn = ?", stand_in)
    db.run("DELETE FROM turns WHERE position = ?", stand_in)


def _place_by_time(db: Database) -> None:
    """A stand-in that is left comes before the first turn that began after it."""
    marks = captures.marks(db)
    left = sorted((mark.at, turn) for turn, mark in marks.items() if mark.is_on_stand_in(turn))
    if not left:
        return
    query = (
        "SELECT id, (SELECT at FROM events WHERE turn = position ORDER BY sequence LIMIT 1),"
        " began_after FROM turns ORDER BY position"
    )
    stand_ins, order = {turn for _, turn in left}, []
    rows = [row for row in db.rows(query) if row[0] not in stand_ins]
    for turn, first, began_after in [*rows, (None, events.END, events.last_sequence(db))]:
        while left and left[0][0] < (marks[turn].at if turn in marks else first or 0):
            order.append(left.pop(0)[1])
            db.run("UPDATE turns SET began_after = ? WHERE id = ?", began_after, order[-1])
        order += [turn] if turn else []
    turns.reorder(db, order)
