"""What some turns and their subagents did to a workspace, and what of that cannot be known."""

import heapq
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import DiffSource, Event

from ..history.turn_state import RESTORED
from ..sessions import subagents
from ..sessions.storage import Storage
from ..store import checkpoints, children, contents, events, file_edits, turn_events, turns
from ..store.database import Database
from ..store.summary import Summary
from ..support.wording import listed
from ..workspace import completing, edits
from ..workspace.disk import Disk
from ..workspace.edits import Edit
from ..workspace.objects import Objects
from ..workspace.states import State
from ..workspace.steps import Steps

_SHELL_NAME = re.compile(
    r"bash|shell|terminal|(?:^|[^a-z])(?:sh|cmd|exec)(?:$|[^a-z])|command", re.I
)


class _SubagentWork(NamedTuple):
    edits: defaultdict[int, list[Edit]]
    last_command: dict[int, int]
    """When the last shell command of each turn was recorded."""


class TurnWork:
    """What a session's turns did to files.

    `objects` and `workspace` are None for a session that has no workspace.
    """

    def __init__(
        self,
        storage: Storage,
        db: Database,
        wanted: range,
        objects: Objects | None,
        workspace: Path | None,
    ) -> None:
        self._storage, self._db, self._wanted = storage, db, wanted
        self._objects, self._workspace = objects, workspace
        self._ids = turns.ids(db)
        self.is_blind = False
        """After `gaps`: whether a turn may have changed files that nothing tells of."""

    def steps(self, source: DiffSource = "both", *, thorough: bool) -> Steps:
        assert self._objects and self._workspace
        return Steps(
            self._objects,
            self._workspace,
            list(self._ids),
            self._wanted,
            self.edits.__getitem__ if source != "checkpoints" else lambda _: [],
            use_checkpoints=source != "edits",
            thorough=thorough,
            restored_at=[at for _, at in events.times(self._db, RESTORED)],
        )

    def gaps(self, steps: Steps | None, outcome: str) -> list[str]:
        """Warnings of what is not `outcome`, such as "shown", and is no single file."""
        covered, lost = (steps.covered.keys(), steps.lost) if steps else ((), set())
        rows = checkpoints.of_turns(self._db)
        captured = {row.turn for row in rows}
        here = {row.turn for row in self._objects.checkpoints} if self._objects else captured
        others = [t for t in self._ids if t in self._wanted and t not in covered and t not in lost]
        half = [turn for turn in others if turn in here]
        unsure = {*others} - captured | (steps.without_start if steps else set())
        blind = [turn for turn in sorted(unsure) if self._ran_commands(turn)]
        inherited = sorted(unsure & children.turns_left_behind(self._db))
        self.is_blind = bool(blind or lost or half or inherited)
        ends = {t: new.row for t, (_, new, _) in steps.covered.items()} if steps else {}
        late = [
            turn
            for turn, row in ends.items()
            if row.at == "end" and turn not in blind and self._ran_commands(turn, row.created_at)
        ]
        causes = {
            "the repository no longer has the checkpoints of {}": sorted(lost),
            "there is no checkpoint to compare with on one side of {}": half,
            "shell commands ran without a checkpoint in {}": blind,
            "before the fork, subagents worked without a checkpoint in {}": inherited,
            "shell commands were recorded after the end checkpoint of {}": late,
        }
        warnings = [
            f"{cause.format(self.named(found))}, so some changes may not be {outcome}"
            for cause, found in causes.items()
            if found
        ]
        elsewhere = {row.workspace for row in rows if row.turn in {*others} - here}
        if elsewhere:
            warnings.append(
                f"changes in other folders are not {outcome}: {listed(sorted(elsewhere))}"
            )
        if steps and steps.covered:
            first, last = steps.covered[min(steps.covered)][0], steps.covered[max(steps.covered)][1]
            was, is_now = first.notes.top_bits, last.notes.top_bits
            if was is not None and is_now not in (was, None):
                warnings.append(
                    f"the workspace's own permissions went from {was:o} to {is_now:o}, which is"
                    f" not {outcome}"
                )
            pairs = steps.covered.values()
            if any(old.notes.has_git and new.notes.has_git is False for old, new, _ in pairs):
                warnings.append(f"the workspace's .git was removed, which is not {outcome}")
                self.is_blind = True
        if steps and steps.unseen:
            paths = listed(sorted(steps.unseen))
            warnings.append(
                f"new ignored files and changes in ignored folders are not {outcome}: {paths}"
            )
        return warnings

    def ran_commands(self) -> bool:
        return any(self._ran_commands(turn) for turn in self._ids if turn in self._wanted)

    def named(self, positions: Collection[int]) -> str:
        return f"turn{'s' * (len(positions) > 1)} {listed(self._ids[turn] for turn in positions)}"

    @cached_property
    def edits(self) -> defaultdict[int, list[Edit]]:
        """Each turn's edits and its subagents', in order."""
        assert self._objects and self._workspace
        found = defaultdict[int, list[Edit]](list)
        for turn in self._ids:
            own, theirs = self._own_edits[turn], self._subagent_work.edits[turn]
            found[turn] += heapq.merge(own, sorted(theirs, key=_time), key=_time)
        onward = [edit for turn in self._ids if turn >= self._wanted.start for edit in found[turn]]
        edits.respell(onward, disk := Disk(self._workspace))
        completing.complete(onward, disk, self._objects)
        return found

    @property
    def wanted_edits(self) -> list[Edit]:
        return [edit for turn in self._ids if turn in self._wanted for edit in self.edits[turn]]

    @cached_property
    def _own_edits(self) -> defaultdict[int, list[Edit]]:
        objects, found = self._objects, defaultdict[int, list[Edit]](list)
        assert objects and self._workspace
        state_of = cache(lambda content: objects.lend(partial(contents.read, self._db, content)))
        for record in file_edits.records(self._db):
            found[record.turn] += edits.of_record(record, self._workspace, state_of)
        return found

    @cached_property
    def _subagent_work(self) -> _SubagentWork:
        """Each piece counts for the turn during which it was done."""
        work = _SubagentWork(defaultdict(list), {})
        for db, about, first in subagents.at_any_depth(self._storage, self._db):
            for record in file_edits.records(db) if self._workspace else ():
                turn = max(first, self._turn_at(record.at or about.created_at))
                if turn >= self._wanted.start:
                    work.edits[turn] += self._copied_out(db, about, record)
            for sequence, at in reversed(events.times(db, events.TOOL_CALL)):
                turn = max(first, self._turn_at(at))
                is_later = turn in self._wanted and at > work.last_command.get(turn, -1)
                if is_later and _is_shell_command(events.read(db, sequence)):
                    work.last_command[turn] = at
        return work

    def _copied_out(self, db: Database, about: Summary, record: file_edits.Record) -> list[Edit]:
        """A subagent's file is soon closed again, so its contents go to the scratch folder."""
        objects = self._objects
        assert objects and self._workspace
        states: dict[int, State] = {}
        for content in filter(None, (record.before, record.after)):
            states[content] = objects.keep(contents.read(db, content))
        base = Path(about.cwd) if about.cwd else None
        return edits.of_record(record, self._workspace, states.__getitem__, base)

    @cached_property
    def _turn_at(self) -> Callable[[int], int]:
        return turns.by_time(self._db)

    def _ran_commands(self, turn: int, after: int = -1) -> bool:
        calls = turn_events.of_turn(self._db, events.TOOL_CALL, turn)
        own = (call for call in calls if events.time_of(self._db, call.sequence) > after)
        by_subagent = self._subagent_work.last_command.get(turn, after) > after
        return by_subagent or any(map(_is_shell_command, own))


def _is_shell_command(call: Event) -> bool:
    """By its tool's name, or by an argument that holds a command and has no file beside it."""
    name, arguments = events.field(call, "name"), events.field(call, "arguments")
    if isinstance(name, str) and _SHELL_NAME.search(name):
        return True
    with suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    keys = arguments.keys() if isinstance(arguments, dict) else ()
    return "path" not in keys and any(key in keys for key in ("command", "cmd", "script"))


def _time(edit: Edit) -> int:
    return edit.at
