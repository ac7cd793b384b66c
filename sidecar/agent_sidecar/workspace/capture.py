"""Turning a workspace into a commit of its exact bytes."""

import hashlib
import json
import os
import shutil
import stat
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, LeftOut, SidecarError

from ..support import files, git
from . import extras, incoming, notes
from .disk import usual_bits
from .extras import Statuses
from .index import Index
from .notes import KINDS, Notes
from .repository import Repository
from .states import MAX_FILE_BYTES, bits_of, folders_of, kind_of
from .survey import NO_LIMITS, Limits, Survey, survey

_OBJECT_FOLDERS = ["objects", "objects/pack", *(f"objects/{byte:02x}" for byte in range(256))]
_MEMORY = "memory.json"


@attrs.frozen
class Captured:
    commit: str
    left_out: list[LeftOut]
    extra_commit: str | None
    withheld: list[str]


@attrs.define
class _Memory:
    """What a capture leaves beside the index for the next. Without it the index is not trusted."""

    recent: dict[str, int] = attrs.Factory(dict)
    """The exact change times of files that were read just after they changed. Git may compare
    whole seconds, and so miss a second change that keeps a file's size and modification time."""
    usual_bits: list[int] = attrs.Factory(list)
    bits: dict[str, int] = attrs.Factory(dict)
    """The permissions of the indexed files that have others than the usual ones."""
    folders: list[str] = attrs.Factory(list)
    """Those that lead to the indexed files."""
    extra_trees: dict[str, str] = attrs.Factory(dict)
    """The last tree of extra files, by a digest of their names, stamps and change times."""


def capture(
    repository: Repository, *, keep_ignored: bool = False, limits: Limits = NO_LIMITS
) -> Captured:
    """Call it under the locks of the repository and of its `extra_store`."""
    repository.create_if_missing()
    index = Index(repository, repository.capture_dir, repository.git_dir / "objects")
    with repository.syncing(_OBJECT_FOLDERS):
        return _capture(index, keep_ignored, limits)


def preview(
    repository: Repository, folder: Path, objects: Path, *, keep_ignored: bool, from_index: bool
) -> Captured:
    """A capture that writes only to a scratch `folder` and a scratch store of `objects`.

    `from_index` starts from a copy of our index, so `objects` must borrow the repository's.
    """
    with repository.locked():
        repository.create_if_missing()
        if from_index and repository.capture_dir.is_dir():
            shutil.copytree(repository.capture_dir, folder)
    return _capture(Index(repository, folder, objects, is_scratch=True), keep_ignored)


def _capture(index: Index, keep_ignored: bool, limits: Limits = NO_LIMITS) -> Captured:
    try:
        if memory := _take_memory(index.folder / _MEMORY):
            return _attempt(index, memory, keep_ignored, limits)
    except SidecarError as error:
        if error.kind is ErrorKind.TOO_LARGE:
            raise
    # An index that is damaged, or names objects that have been pruned, is built again.
    index.reset()
    return _attempt(index, _Memory(), keep_ignored, limits)


def _attempt(index: Index, memory: _Memory, keep_ignored: bool, limits: Limits) -> Captured:
    with ExitStack() as stack:
        if not index.is_scratch:
            apart = stack.enter_context(incoming.objects_for(index.objects, index.repository))
            index = attrs.evolve(index, objects=apart)
        captured = _Capture(index, memory, limits).run(keep_ignored)
    # Only now does the repository have all that the index names.
    (index.folder / _MEMORY).write_bytes(json.dumps(attrs.asdict(memory, recurse=False)).encode())
    return captured


def _take_memory(path: Path) -> _Memory | None:
    try:
        memory = _Memory(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    path.unlink()
    return memory


class _Capture:
    def __init__(self, index: Index, memory: _Memory, limits: Limits) -> None:
        self._index, self._memory, self._limits = index, memory, limits
        self._repository, self._workspace = index.repository, index.repository.workspace
        self._unnoticed: set[str] = set()
        self._settled_before = time.time_ns() - files.COARSEST_TIME_NS

    def run(self, keep_ignored: bool) -> Captured:
        indexed, changed, found = self._compare()
        added = found.files - indexed
        statuses = self._readable(added | (found.files & changed), found.left_out)
        withheld = extras.withheld(self._repository, statuses, found.folders)
        to_read = {path: statuses[path] for path in statuses.keys() - withheld.keys()}
        if sum(status.st_size for status in to_read.values()) > self._limits.new_bytes:
            limit = f"{self._limits.new_bytes / 2**30:g} GiB"
            message = f"{self._workspace} has more than {limit} of new files, so it is passed over"
            raise SidecarError(ErrorKind.TOO_LARGE, message)
        # Git reads a file again for certain only once it has left the index.
        stale = (indexed - found.files) | (changed - to_read.keys()) | self._unnoticed
        self._index.remove(stale)
        self._index.add(to_read)
        if stand_ins := withheld.keys() & found.tracked:
            self._index.add_known(extras.staged_versions(self._repository, stand_ins).items())
        if added & to_read.keys() or stand_ins:
            indexed = set(git.fields(self._index.run("ls-files", "-z")))
            # Git passes over a name that some file system would take for `.git`.
            refused = (added & to_read.keys()) - indexed
            found.left_out.extend(LeftOut(path=path, reason="unreadable") for path in refused)
        else:
            indexed -= stale - to_read.keys()
        if added or stale - to_read.keys():
            self._memory.folders = list(folders_of(indexed))

        with self._index.start("write-tree") as writing:
            ignored = self._statuses(found.ignored)
            extra = extras.small_ignored(self._repository, ignored) if keep_ignored else withheld
            self._remember(to_read, indexed, found.folders)
            others = {**found.folders, **{path: one.st_mode for path, one in extra.items()}}
            known = Notes(
                ignored=sorted(found.ignored),
                withheld=sorted(withheld),
                stamps={path: notes.stamp(one) for path, one in {**ignored, **withheld}.items()},
                usual_bits=self._memory.usual_bits,
                bits=self._memory.bits | self._unusual(others),
                empty=sorted(found.folders.keys() - self._memory.folders),
                top_bits=bits_of(self._workspace.stat().st_mode),
                has_git=os.path.lexists(self._workspace / ".git"),
            )
            tree = git.finish(writing).decode().strip()
        commit = self._index.commit(tree, notes.message(known))
        extra_commit = self._commit_extra(extra) if extra else None
        left_out = sorted(found.left_out, key=lambda one: one.path)
        return Captured(commit, left_out, extra_commit, known.withheld)

    def _compare(self) -> tuple[set[str], set[str], Survey]:
        """What the index holds, which of that has changed, and what the workspace holds."""
        with (
            self._index.start("diff-files", "-z", "--name-only", "--relative") as comparing,
            self._index.start("ls-files", "-z") as listing,
        ):
            found = survey(self._repository, self._limits.files)
            indexed, changed = (set(git.fields(git.finish(one))) for one in (listing, comparing))
        recent = self._memory.recent
        now = self._statuses((recent.keys() & found.files) - changed)
        self._unnoticed = {path for path in now if files.changed_at(now[path]) != recent[path]}
        return indexed, changed | self._unnoticed, found

    def _statuses(self, paths: Iterable[str]) -> dict[str, os.stat_result]:
        found = {}
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                found[path] = os.lstat(f"{self._workspace}/{path}")
        return found

    def _readable(self, paths: set[str], left_out: list[LeftOut]) -> dict[str, os.stat_result]:
        """Those that can be captured. The others join `left_out`."""
        readable = {}
        for path, status in self._statuses(paths).items():
            if status.st_size > MAX_FILE_BYTES:
                left_out.append(LeftOut(path=path, reason="tooLarge"))
            elif stat.S_ISLNK(status.st_mode) or os.access(self._workspace / path, os.R_OK):
                readable[path] = status
            else:
                left_out.append(LeftOut(path=path, reason="unreadable"))
        return readable

    def _remember(self, read: Statuses, indexed: set[str], folders: Mapping[str, int]) -> None:
        memory = self._memory
        modes = {path: status.st_mode for path, status in read.items()}
        memory.usual_bits = memory.usual_bits or _commonest([*modes.values(), *folders.values()])
        unchanged = (memory.bits.keys() & indexed) - read.keys()
        memory.bits = {path: memory.bits[path] for path in unchanged} | self._unusual(modes)
        times = memory.recent | {path: files.changed_at(status) for path, status in read.items()}
        memory.recent = {path: at for path, at in times.items() if at > self._settled_before}

    def _unusual(self, modes: Mapping[str, int]) -> dict[str, int]:
        usual = dict(zip(KINDS, self._memory.usual_bits, strict=False))
        return {
            path: bits
            for path, mode in modes.items()
            if (bits := bits_of(mode)) is not None and bits != usual[kind_of(mode)]
        }

    def _commit_extra(self, extra: Statuses) -> str:
        store = self._repository.extra_store
        index = attrs.evolve(self._index, repository=store, name="extra-index")
        times = sorted(
            (path, files.changed_at(one), notes.stamp(one)) for path, one in extra.items()
        )
        digest = hashlib.sha256(json.dumps(times).encode()).hexdigest()
        with ExitStack() as stack:
            if self._repository.users and not index.is_scratch:
                store.create_if_missing()
                stack.enter_context(store.syncing(_OBJECT_FOLDERS))
                apart = stack.enter_context(incoming.objects_for(store.git_dir / "objects", store))
                index = attrs.evolve(index, objects=apart)
            if (tree := self._memory.extra_trees.get(digest)) is None:
                (index.folder / index.name).unlink(missing_ok=True)
                index.add(extra)
                tree = index.write_tree()
            is_settled = all(at <= self._settled_before for _, at, _ in times)
            self._memory.extra_trees = {digest: tree} if is_settled else {}
            return index.commit(tree, notes.message(Notes()))


def _commonest(modes: list[int]) -> list[int]:
    """The commonest permissions of each of `KINDS`, or none where the system has no such thing."""
    if bits_of(stat.S_IFREG) is None:
        return []
    counts = {kind: Counter({usual_bits(kind): 0}) for kind in KINDS}
    for mode in modes:
        if (bits := bits_of(mode)) is not None:
            counts[kind_of(mode)][bits] += 1
    return [counts[kind].most_common(1)[0][0] for kind in KINDS]
