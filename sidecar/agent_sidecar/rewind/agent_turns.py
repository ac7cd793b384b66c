"""What a rewind must know of a session that an agent runs, and must leave for that agent."""

from collections.abc import Collection

from ..history import turn_state
from ..store import captures, checkpoints, events, turns
from ..store.database import Database
from ..support import processes


def is_at_work(db: Database) -> bool:
    """Whether the last turn may still be changing files. Read the transcript first."""
    if not captures.read(db) or not (last := captures.last_mark(db)):
        return False
    turn_id, mark = last
    if not processes.is_alive(mark.process):
        return False
    if mark.awaits_subagents or mark.end:
        return mark.awaits_subagents
    if mark.is_on_stand_in(turn_id) or mark.by_proxy:  # the transcript has not told of it yet
        return True
    is_last = turn_id == list(turns.ids(db).values())[-1]
    # Esc sends a queued prompt at once, and no hook tells of the turn that it begins.
    return (is_last or mark.queued is not None) and not was_broken_off(db)


def was_broken_off(db: Database) -> bool:
    """A reply that looks final proves nothing: an agent may write it just before a call."""
    if turn_state.recorded_end(db) in ("aborted", "failed"):
        return True
    last_step = events.last_of(db, events.MESSAGE, events.TOOL_CALL)
    return events.last_of(db, "interruption", "error") > last_step


def missed(db: Database) -> dict[int, str]:
    """By position, why each turn since capture began has no start checkpoint."""
    if not captures.read(db):
        return {}
    marks, ids = captures.marks(db), turns.ids(db)
    started = {row.turn for row in checkpoints.of_turns(db) if row.at == "start"}
    first = min((position for position, turn in ids.items() if turn in marks), default=0)
    return {
        position: (marks[turn].missed or "its hook was cut short")
        if turn in marks
        else "no hook ran for it"
        for position, turn in ids.items()
        if position >= first and position not in started
    }


def warnings(db: Database) -> dict[int, str]:
    """By position, for each turn that has no start checkpoint."""
    numbers = {position: number for number, position in enumerate(turns.ids(db), 1)}
    return {
        position: f"turn @{numbers[position]} went without a checkpoint: {cause}"
        for position, cause in missed(db).items()
    }


def note_changes(db: Database, paths: Collection[str], *, is_undo: bool) -> None:
    """Keep them for the model's next prompt. A change that is undone first is not told."""
    if capture := captures.read(db):
        put_back, brought_back = {*capture.put_back}, {*capture.brought_back}
        gaining, losing = (brought_back, put_back) if is_undo else (put_back, brought_back)
        gaining.update({*paths} - losing)
        losing.difference_update(paths)
        capture.put_back, capture.brought_back = sorted(put_back), sorted(brought_back)
        captures.write(db, capture)
