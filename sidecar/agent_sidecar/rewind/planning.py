"""Deciding what a rewind or an undo does to each path, and whose work that would overwrite."""

import stat
import sys
from functools import partial
from pathlib import Path

import attrs

from agent_sidecar_protocol import Conflict, ConflictReason, FileChange, LeftOut

from ..sessions.storage import Storage
from ..store import contents, undo_file
from ..store.database import Database
from ..support import wording
from ..workspace.disk import DiskEntry, usual_bits
from ..workspace.objects import Objects
from ..workspace.plan import Change, MissingWorkspace, Plan
from ..workspace.replacing import load
from ..workspace.states import (
    EXECUTABLE,
    FILE,
    FOLDER,
    LINK,
    State,
    as_file,
    folders_of,
    have_other_bits,
    is_folder,
    is_inside,
    same,
)
from ..workspace.steps import Step, Steps
from . import other_sessions
from .turn_work import TurnWork

_CHANGED_BUT_LEFT = {"ignored", "noContent", "outsideWorkspace"}


@attrs.define
class Proposal:
    """A plan, with all that a person should know before it is carried out."""

    plan: Plan | None = None
    changes: list[FileChange] = attrs.Factory(list)
    conflicts: list[Conflict] = attrs.Factory(list)
    left_out: list[LeftOut] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    may_have_changed: bool = False
    """Whether the turns changed files, or could have, even if there is nothing to put back."""


def for_turns(
    storage: Storage,
    session: str,
    db: Database,
    objects: Objects,
    workspace: Path,
    taken_back: range,
    only: str | None = None,
    *,
    copy: Path | None = None,
) -> Proposal:
    """Take back what some turns did, to every file or `only` one, in the workspace or a `copy`."""
    work = TurnWork(storage, db, taken_back, objects, workspace)
    steps = work.steps(thorough=True)
    is_open = any(row.at == "start" for row in objects.checkpoints[-1:])
    if (steps.by_path or is_open) and not workspace.is_dir():
        raise MissingWorkspace(workspace)
    plan = Plan(copy or workspace)
    reasons: dict[str, ConflictReason | None] = {}
    runs = {path: run for path, run in steps.by_path.items() if only in (None, path)}
    for path, run in runs.items():
        if obstacle := plan.disk.obstacle(path):
            steps.leave_out(path, obstacle)
        else:
            reasons[path] = _plan_path(plan, objects, path, run)
            # Its first change may have come before the turn. Then a later one is not taken back.
            is_unsure = run[0].doubt and run[0].turn in steps.without_start and len(run) > 1
            if is_unsure and path not in plan.changes and as_file(run[0].after):
                steps.leave_out(path, "noContent")
    _keep_deleted_files_closed(plan, steps)
    _keep_bits_through_renames(plan, runs)
    # Where no checkpoint says which folders there were, those that get empty are taken to be new.
    untold = (path for path, run in runs.items() if only or _knows_no_folders(run))
    plan.complete(untold, steps.folder_bits)

    listed = _listed(plan)
    conflicts = {
        path: Conflict(path=change.path, reason=reason)
        for path, change in listed.items()
        if (reason := reasons.get(path))
    }
    changing = {path: runs[path] for path in listed.keys() & runs.keys()}
    own = {row.commit for row in objects.checkpoints}
    for path, other in other_sessions.who_changed(
        storage, session, workspace, changing, own
    ).items():
        conflicts[path] = Conflict(path=listed[path].path, reason="otherSession", session=other)
    untouched = (entry for entry in steps.left_out if entry.path not in listed)
    left_out = [entry for entry in untouched if only in (None, entry.path)]
    steps.unseen = {path for path in steps.unseen if only in (None, path)}
    warnings = work.gaps(steps, "put back") + _unknown_line_endings(work, changing)
    proposal = _proposal(plan, listed, conflicts, left_out, warnings)
    causes = {entry.reason for entry in left_out}
    is_hidden = bool(steps.unseen or causes) and work.ran_commands()
    is_known = bool(runs or causes & _CHANGED_BUT_LEFT)
    return attrs.evolve(proposal, may_have_changed=is_known or is_hidden or work.is_blind)


def _unknown_line_endings(work: TurnWork, changing: dict[str, list[Step]]) -> list[str]:
    from_edits = {
        path for path, run in changing.items() if run[0].before and not run[0].before.mode
    }
    lost = {edit.path for edit in work.wanted_edits if edit.endings == "lost"} & from_edits
    paths = wording.listed(sorted(filter(None, lost)))
    return [f"the agent did not record line endings, so these get LF: {paths}"] * bool(lost)


def for_undo(saved: Database, workspace: Path) -> Proposal:
    plan, changed_since = Plan(workspace), set()
    for path, before, after in undo_file.files(saved):
        if not workspace.is_dir():
            raise MissingWorkspace(workspace)
        if before == after:  # a folder that was only made writable for a while
            continue
        if not is_inside(path) or plan.disk.obstacle(path):
            plan.blocked.add(path)
            continue
        present, wanted, left = plan.disk.read(path), load(saved, before), load(saved, after)
        is_others_folder = _is_folder(present) and not wanted and not _is_folder(left)
        if present != wanted and not is_others_folder:
            content = partial(contents.read, saved, before[1]) if before else bytes
            plan.put(path, present, wanted.mode if wanted else 0, content)
            if present != left:
                changed_since.add(path)
    plan.complete(() if undo_file.lists_folders(saved) else list(plan.changes))
    listed = _listed(plan)
    conflicts = {
        path: Conflict(path=listed[path].path, reason="changedSince")
        for path in changed_since & listed.keys()
    }
    erased = [LeftOut(path=path, reason="noContent") for path in undo_file.erased_paths(saved)]
    return _proposal(plan, listed, conflicts, erased, [])


def _proposal(
    plan: Plan,
    listed: dict[str, FileChange],
    conflicts: dict[str, Conflict],
    left_out: list[LeftOut],
    warnings: list[str],
) -> Proposal:
    conflicts |= {path: Conflict(path=path, reason="blocked") for path in plan.blocked}
    in_order = [conflicts[path] for path in sorted(conflicts)]
    return Proposal(plan, list(listed.values()), in_order, left_out, warnings)


def _listed(plan: Plan) -> dict[str, FileChange]:
    """The changes to files, and those to folders that do not simply follow from another change."""
    changes = {path: plan.changes[path] for path in sorted(plan.changes.keys() - plan.opened)}
    holders = folders_of(changes)
    listed = {}
    for path, (before, after, *_) in changes.items():
        was_file, is_file = (bool(mode) and not stat.S_ISDIR(mode) for mode in (before, after))
        if was_file or is_file:
            listed[path] = _file_change(path, was_file, is_file)
        elif path not in holders or (before and after):
            listed[path] = _file_change(f"{path}/", bool(before), bool(after))
    return listed


def _file_change(path: str, exists: bool, will_exist: bool) -> FileChange:
    return FileChange(
        path=path, kind="delete" if not will_exist else "edit" if exists else "create"
    )


def _plan_path(plan: Plan, objects: Objects, path: str, run: list[Step]) -> ConflictReason | None:
    """Add a path's change to the plan, if it needs one. Returns why that would be a conflict."""
    entry = plan.disk.read(path)
    present, wanted, last = entry and entry.state(objects.algorithm), run[0].before, run[-1].after
    mode = _mode_to_restore(run, entry, present) if wanted else 0
    if same(present, wanted) and (not entry or entry.mode == mode):
        return None
    reason = _whose_work(run, present)
    is_ours = any(same(step.after, present) for step in run)
    if same(wanted, last) and not have_other_bits(wanted, last) and not is_ours:
        if reason != "changedBetweenTurns":
            return None  # the session's changes cancel out, so what differs is the user's alone
    elif is_folder(present) and not wanted and not is_ours:
        return None  # the user has put a folder in place of the session's file
    content = partial(objects.read, wanted) if wanted and not is_folder(wanted) else bytes
    plan.put(path, entry, mode, content)
    return reason


def _whose_work(run: list[Step], present: State | None) -> ConflictReason | None:
    """None if each version of the file is one that the session found at first, or made."""
    seen = [as_file(run[0].before)]
    for step in run:
        if not any(same(as_file(step.before), state) for state in reversed(seen)):
            return "changedBetweenTurns"
        seen.append(as_file(step.after))
    if not any(same(as_file(present), state) for state in reversed(seen)):
        return "changedSince"
    return next((step.doubt for step in run if step.doubt), None)


def _mode_to_restore(run: list[Step], entry: DiskEntry | None, present: State | None) -> int:
    """The mode that the path had, but never more open than the user has made it since."""
    wanted = run[0].before
    assert wanted is not None
    if wanted.mode == LINK:
        return LINK
    kind = FOLDER if is_folder(wanted) else stat.S_IFREG
    now = entry.mode if entry and stat.S_IFMT(entry.mode) == kind else None
    bits = wanted.bits
    if bits is None:
        bits = stat.S_IMODE(now) if now else usual_bits(FOLDER if kind == FOLDER else FILE)
    else:
        found = [*(step.before for step in run[1:]), present]
        pairs = zip((step.after for step in run), found, strict=True)
        by_user = [
            later.bits
            for left, later in pairs
            if left and later and is_folder(left) == is_folder(later) == is_folder(wanted)
            if have_other_bits(left, later) and later.bits is not None
        ]
        if by_user:
            is_ours_too = any(have_other_bits(step.before, step.after) for step in run)
            bits = bits & (by_user[-1] | 0o700) if is_ours_too else by_user[-1]
    is_executable = wanted.mode == EXECUTABLE
    if (
        wanted.mode in (FILE, EXECUTABLE)
        and is_executable != bool(bits & 0o100)
        and sys.platform != "win32"
    ):
        bits = bits | 0o100 | (bits & 0o044) >> 2 if is_executable else bits & ~0o111
    return now if now and present and present.bits == bits else kind | bits


def _keep_deleted_files_closed(plan: Plan, steps: Steps) -> None:
    """A file that only a stored edit holds comes back no more open than a checkpoint saw it."""
    for path, change in plan.changes.items():
        first = steps.by_path[path][0]
        is_recreated = stat.S_ISREG(change.after) and not stat.S_ISREG(change.before)
        if is_recreated and first.before and first.before.bits is None:
            bits = steps.bits_before(first, path)
            closed = 0 if bits is None else 0o077 & ~bits
            plan.changes[path] = change._replace(after=change.after & ~closed)


def _keep_bits_through_renames(plan: Plan, runs: dict[str, list[Step]]) -> None:
    """Stored edits know no permissions, so a file that is moved back takes its own along."""
    going = {
        state.id: change.before
        for path, change in plan.changes.items()
        if stat.S_ISREG(change.before) and (state := runs[path][-1].after) and not change.after
    }
    for path, change in plan.changes.items():
        wanted = runs[path][0].before
        if wanted and wanted.mode is None and not change.before and wanted.id in going:
            plan.changes[path] = Change(0, going[wanted.id], change.content)


def _knows_no_folders(run: list[Step]) -> bool:
    return any(step.after is not None and step.after.mode is None for step in run)


def _is_folder(entry: DiskEntry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry.mode)
