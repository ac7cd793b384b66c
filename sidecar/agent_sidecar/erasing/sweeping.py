"""Going through every place of the data directory, and then what its sessions name outside it.

Each step is atomic and can be repeated, so no journal is needed, which would have to hold the text.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from agent_sidecar_protocol import Erased, EraseText, ErrorKind, SidecarError

from ..recovery import settling
from ..sessions.storage import Storage
from ..snapshots import undos
from ..store import erasing, finding, unused_space
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..support import files, fingerprints, layout, other_owners
from ..support.secret import MARKER, MIN_LENGTH, Secret
from ..support.task import Task
from ..workspace.repository import Repository
from ..workspace.states import MAX_FILE_BYTES
from . import archives, folders, repositories
from .folders import Leads
from .parts import parts_of
from .repositories import Git
from .search import Search

_ROUNDS = 5
_RECORDS = layout.SANDBOX_RECORDS.pattern
_NOT_TOUCHED = {
    layout.WORKSPACES: ("workspace's file", other_owners.USER),
    layout.SANDBOXES: ("sandbox's file", "it belongs to a sandbox: destroy that"),
}


def run(storage: Storage, task: Task, request: EraseText) -> Erased:
    text = _checked(request)
    parts = set() if text is None else parts_of(text)
    secret = Secret(*parts) if parts else None
    search = Search(secret, changes=text is not None and not request.dry_run)
    data_dir = storage.data_dir
    if text is not None and search.changes:
        with search.trying(data_dir.root), data_dir.presence.scratch() as scratch:
            fingerprints.remember(data_dir.root, scratch, parts)  # first, for later imports
    if data_dir.root.is_dir():
        _Sweep(storage, task, search).run()
    return search.result()


def _checked(request: EraseText) -> str | None:
    if request.scan == (request.text is not None):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params: expected either text or scan")
    if request.text is None:
        return None
    if len(text := request.text.strip()) < MIN_LENGTH:
        message = f"the text is too short to be a secret: it needs {MIN_LENGTH} characters"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if MARKER in text:
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"the text cannot hold the marker {MARKER}")
    if erasing.is_own_word(text):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "the text is a word of the sessions' format")
    return text


class _Sweep:
    def __init__(self, storage: Storage, task: Task, search: Search) -> None:
        self._storage, self._task, self._search = storage, task, search
        self._root, self._leads = storage.data_dir.root, Leads()

    def run(self) -> None:
        if self._search.changes:
            settling.settle(self._storage)
            self._storage.data_dir.presence.sweep()
        try:
            self._in_archives()
            self._in_sessions()
            self._task.step("looking in checkpoints", 0.8)
            self._in_checkpoints()
        finally:
            self._in_catalogues()
        self._in_sandbox_records()
        self._task.step("looking in other files", 0.9)
        self._in_the_rest()
        if not self._search.is_scan:
            self._outside()

    def _in_archives(self) -> None:
        for path in sorted(layout.CHECKOUT_UNDOS.at(self._root).glob("*.tar")):
            with (
                self._search.trying(path),
                undos.locked(self._root),
                self._storage.data_dir.presence.scratch() as scratch,
            ):
                archives.erase(self._search, path, scratch)

    def _in_sessions(self) -> None:
        """Hosts may fork, delete and undelete meanwhile, so it looks again for new folders."""
        done: set[Path] = set()
        for _ in range(_ROUNDS):
            new = sorted(self._folders() - done)
            done.update(new)
            for number, folder in enumerate(new):
                self._task.step("looking in sessions", 0.8 * number / len(new))
                look = self._search.checking(folder, "delete the session for good")
                look("session's id", os.fsencode(folder.name))
                folders.erase(self._storage, self._search, self._leads, folder)
        for folder in sorted(self._folders() - done):
            self._search.note_remaining(folder, "not checked", "it was made meanwhile")

    def _folders(self) -> set[Path]:
        tops = self._storage.data_dir.trash, self._storage.data_dir.sessions
        return {top / name for top in tops for name in files.names_in(top) if (top / name).is_dir()}

    def _in_checkpoints(self) -> None:
        search, rewritten = self._search, {}
        for home in sorted(filter(Path.is_dir, layout.CHECKPOINTS.at(self._root).glob("*"))):
            repository = Repository(self._root, home, recorded_home=home)
            with search.trying(home), repository.locked():
                if search.changes:
                    files.remove_tree(home / "draft")  # what a kill left of a repository
                self._in_capture_index(repository.capture_dir)
                if repository.git_dir.is_dir() and (done := self._rewrite(Git(repository.git_dir))):
                    rewritten[repository] = done
        if not search.changes:
            return
        commits = {old: new for done in rewritten.values() for old, new in done.commits.items()}
        is_renamed = not commits or self._rename_commits(commits)
        for repository, done in rewritten.items():
            with search.trying(repository.home), repository.locked():
                if is_renamed:
                    repositories.let_go(repository, done)
                Git(repository.git_dir).holders(search.checking(repository.git_dir))

    def _in_capture_index(self, folder: Path) -> None:
        search = self._search
        paths = files.files_under(folder)
        is_held = any(search.in_file(one, search.finding(one), "capture index") for one in paths)
        if is_held and search.changes:
            files.remove_tree(folder)

    def _rewrite(self, store: Git) -> repositories.Rewritten | None:
        search = self._search
        if search.changes:
            repositories.remove_unfinished(store)
        if not (held := store.holders(search.finding(store.folder))):
            return None
        rows = [row for rows in self._leads.checkpoints.values() for row in rows]
        prefixes = {row.commit: row.prefix for row in rows}
        done = repositories.rewrite(store, held, prefixes, changes=search.changes)
        for _ in done.lost:
            search.note_found(store.folder, "checkpoint that goes whole")
        paths = {Path(row.workspace, one) for row in rows for one in done.paths.get(row.commit, ())}
        for path in paths:
            what = "checkpoints" if os.path.lexists(path) else "checkpoints, perhaps the only copy,"
            search.note_found(store.folder, f"{what} of {path}")
        self._leads.files |= paths
        return done

    def _rename_commits(self, commits: dict[str, str]) -> bool:
        """Returns whether no session names an old commit now. A damaged one does not count."""
        before, is_done = self._folders(), True
        for folder in before:
            try:
                with as_sidecar_errors():
                    folders.replace_commits(self._storage, folder, commits)
            except SidecarError as error:
                if error.kind not in (ErrorKind.CORRUPT, ErrorKind.FOREIGN_FORMAT):
                    self._search.note_remaining(folder, "checkpoints", error.message)
                    is_done = False
        return is_done and self._folders() <= before

    def _in_catalogues(self) -> None:
        """An index holds words in forms that cannot be looked for. The next search rebuilds it."""
        if self._search.changes:
            for path in sorted(self._root.glob(layout.OLD_CATALOGUES.pattern)):
                with self._search.trying(path):
                    folders.drop(self._search, path)

    def _in_sandbox_records(self) -> None:
        search, path = self._search, self._storage.data_dir.sandbox_file
        if not path.exists():
            return
        with search.trying(path), Database(path) as db:
            db.script("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY")
            look = search.finding(path)
            with db.transaction(write=search.changes):
                cells = finding.find_cells(db, lambda _, data: look("sandbox's record", data))
                if search.changes:
                    erasing.erase_in_sandbox_records(db, search.secret, cells)
            if search.changes:
                unused_space.compact(db)
                left = search.checking(path, "a live sandbox needs it: destroy that, and run again")
                finding.find_cells(db, lambda _, data: left("sandbox's record", data))

    def _in_the_rest(self) -> None:
        """Whatever no other step has read, be it a place that this release does not know."""
        search, root = self._search, self._root
        read = [layout.SESSIONS, layout.TRASH, layout.CHECKPOINTS, layout.CHECKOUT_UNDOS]
        for top in sorted(root.iterdir()):
            if top.match(layout.OLD_CATALOGUES.pattern) or top.match(f"{_RECORDS}*"):
                continue
            if any(top == place.at(root) for place in read):
                paths = [one for one in top.iterdir() if one.is_file() and one.suffix != ".tar"]
            else:
                paths = [top] if top.is_file() else list(files.files_under(top))
            what, reason = next(
                (about for place, about in _NOT_TOUCHED.items() if top == place.at(root)),
                ("file", "it is in use, or the sidecar did not write it: run erase again"),
            )
            for path in paths:
                with search.trying(path):
                    self._in_file(top, path, what, reason)

    def _in_file(self, top: Path, path: Path, what: str, reason: str) -> None:
        search = self._search
        if top == layout.HOOK_HEALTH.at(self._root):
            if search.in_file(path, search.finding(path), "hook's last failure"):
                folders.drop(search, path)
        elif not path.stat().st_size or path.name.endswith("-shm"):  # closing one may drop a lock
            search.checking(path, reason)(f"name of {what}", os.fsencode(path.name))
        elif path.suffix == ".db":
            search.in_database_bytes(path, search.checking(path, reason), what)
        else:
            search.in_file(path, search.checking(path, reason), what)

    def _outside(self) -> None:
        search, leads = self._search, self._leads
        self._report(leads.sources, "agent's transcript", other_owners.AGENT)
        for workspace in filter(os.path.isdir, leads.workspaces):
            with search.trying(workspace):
                leads.files.update(workspace.iterdir())
        own = (path for path in leads.files - leads.sources if _is_small(path))
        self._report(own, "file", other_owners.USER)
        commits = defaultdict(set)
        for row in (row for rows in leads.checkpoints.values() for row in rows):
            if os.path.isabs(row.repository):
                commits[Path(row.repository)].add(row.commit)
        reason = "it is your repository: delete the session for good, then run `git gc --prune=now`"
        for folder, names in commits.items():
            with search.trying(folder):
                Git(folder).holders(search.checking(folder, reason), sorted(names))

    def _report(self, paths: Iterable[Path], what: str, reason: str) -> None:
        search = self._search
        for path in filter(files.is_regular_file, paths):
            if path.is_absolute() and not path.is_relative_to(self._root):
                with search.trying(path):
                    folders.in_any_file(search, path, search.checking(path, reason), what)


def _is_small(path: Path) -> bool:
    return files.is_regular_file(path) and os.path.getsize(path) <= MAX_FILE_BYTES
