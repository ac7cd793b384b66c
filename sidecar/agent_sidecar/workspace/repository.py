"""Which repository keeps a workspace's checkpoints: the user's, or else one of our own.

checkpoints/<key>/capture/     a git folder with our index, which can be deleted at any time
checkpoints/<key>/repository/  objects and refs: the workspace's private store
"""

import errno
import hashlib
import os
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support import files, git, layout, locks

_FINE_FILE_TIME_NS = 20_000_000


@attrs.frozen
class Repository:
    root: Path
    """The data directory."""
    workspace: Path
    users: Path | None = None
    """The user's git folder; for a linked worktree, the one that all worktrees share."""
    prefix: str = ""
    object_format: str = "sha1"
    recorded_home: Path | None = None
    """Where our own repository is, which stays put when the workspace moves."""
    is_in_repository: bool = False
    """Whether a repository of the user's says what is tracked and ignored in the workspace."""

    @classmethod
    def recorded(cls, root: Path, workspace: str, location: str, prefix: str) -> "Repository":
        if os.path.isabs(location):
            return cls(root, Path(workspace), Path(location), prefix)
        home = layout.CHECKPOINTS.at(root) / Path(location).parent.name
        return cls(root, Path(workspace), None, prefix, recorded_home=home)

    @property
    def home(self) -> Path:
        """Our folder for this workspace, which its sessions share."""
        key = f"{self.workspace}\0{self.users or ''}\0{self.prefix}"
        if not self.users and self.object_format != "sha1":
            key += self.object_format
        return self.recorded_home or layout.CHECKPOINTS.at(self.root) / _digest(key)

    def private(self, object_format: str = "sha1") -> "Repository":
        """Our own store for the same workspace, which depends on nothing in the user's."""
        return attrs.evolve(self, users=None, prefix="", object_format=object_format)

    @property
    def extra_store(self) -> "Repository":
        """Where the files go that a checkpoint in this repository keeps apart."""
        return self.private(self.object_format)

    @property
    def capture_dir(self) -> Path:
        return self.home / "capture"

    @property
    def git_dir(self) -> Path:
        return self.users or self.home / "repository"

    @property
    def location(self) -> str:
        """`git_dir`, in a form that holds when the data directory moves."""
        return str(self.users) if self.users else self.git_dir.relative_to(self.root).as_posix()

    @property
    def top(self) -> Path:
        return (self.workspace, *self.workspace.parents)[self.prefix.count("/")]

    @property
    def users_view(self) -> dict[str, str]:
        """The environment in which git, run in the workspace, ignores what the user ignores."""
        if self.is_in_repository:
            return {}
        return {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.workspace)}

    @classmethod
    def all_private(cls, root: Path) -> list["Repository"]:
        """Our own stores, for work on their refs and objects alone."""
        homes = (found.parent for found in layout.CHECKPOINTS.at(root).glob("*/repository"))
        return [cls(root, root, recorded_home=home) for home in homes]

    def locked(self) -> AbstractContextManager[None]:
        """Hold it to change `home`, and from a capture until its commit has a ref."""
        return locks.locked(layout.LOCKS.at(self.root) / self.home.name)

    @contextmanager
    def syncing(self, folders: Collection[str]) -> Iterator[None]:
        """Flush those of git's folders that the block changes. Git flushes files, but no name."""
        started, before = time.time_ns(), _modified(self.git_dir, folders)
        yield
        for folder, at in _modified(self.git_dir, folders).items():
            # A change within one tick of the file system's clock leaves the time as it was.
            tick = _FINE_FILE_TIME_NS if at % 1_000_000_000 else files.COARSEST_TIME_NS
            if at != before.get(folder) or at >= started - tick:
                try:
                    files.sync(self.git_dir / folder)
                except OSError as error:  # git may have packed it away; some shares flush none
                    if error.errno not in (errno.ENOENT, errno.EINVAL):
                        raise

    def create_if_missing(self) -> None:
        if self.users or self.git_dir.exists():
            return
        draft = self._vacant_folder()
        files.make_folder(draft)
        git.init_bare(draft, self.object_format)
        files.sync_tree(draft)
        files.move(draft, self.git_dir)

    def remove_home(self) -> None:
        if not self.users and self.git_dir.exists():
            self.git_dir.rename(self._vacant_folder())  # a crash must not leave half of it in use
        files.remove_tree(self.home)

    def _vacant_folder(self) -> Path:
        files.remove_tree(folder := self.home / "draft")
        return folder

    def run(self, *arguments: str, data: str = "") -> str:
        """A command on objects and refs alone."""
        env = {"GIT_DIR": str(self.git_dir), **({} if self.users else git.NO_USER_CONFIG)}
        return os.fsdecode(git.run(*arguments, cwd=self.root, env=env, data=data.encode()))

    def change_refs(self, commands: str) -> None:
        update = ("update-ref", "--no-deref", "--stdin")
        if self.users:
            env = {"GIT_DIR": str(self.users)}
            git.change_users(*update, cwd=self.root, env=env, data=commands.encode())
        else:
            self.run(*update, data=commands)


def workspace_lock(root: Path, workspace: Path) -> AbstractContextManager[None]:
    """Hold it to capture a workspace or put its files back, so that neither sees half of the other.

    Take it before any session's transaction or repository's lock.
    """
    return locks.locked(layout.LOCKS.at(root) / f"workspace-{_digest(str(workspace))}")


def find(root: Path, folder: str) -> Repository:
    workspace = Path(os.path.realpath(folder))
    if not workspace.is_dir():
        raise SidecarError(ErrorKind.IO_ERROR, f"there is no folder {folder}")
    if workspace == root.resolve():
        raise SidecarError(ErrorKind.INVALID_PARAMS, "the data directory cannot be a workspace")
    found = _enclosing(root, workspace)
    return Repository(root, workspace) if found is None or _is_ignored(found) else found


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


def _modified(parent: Path, names: Collection[str]) -> dict[str, int]:
    times = {}
    for name in names:
        with suppress(FileNotFoundError):
            times[name] = os.stat(f"{parent}/{name}").st_mtime_ns
    return times


def _enclosing(root: Path, workspace: Path) -> Repository | None:
    questions = ("--is-inside-work-tree", "--show-object-format", "--show-prefix")
    try:
        answers = git.run("rev-parse", *questions, "--git-common-dir", cwd=workspace)
    except SidecarError as error:
        if "not a git repository" in str(error):
            return None
        raise
    is_inside, object_format, paths = os.fsdecode(answers).split("\n", 2)
    if is_inside != "true":
        raise SidecarError(
            ErrorKind.INVALID_PARAMS, f"{workspace} is a git folder, not a workspace"
        )
    # Either path may hold a line break, but a prefix is empty or ends in a slash.
    end = 0 if paths.startswith("\n") else paths.index("/\n") + 1
    git_dir = (workspace / paths[end + 1 : -1]).resolve()
    return Repository(root, workspace, git_dir, paths[:end], object_format, is_in_repository=True)


def _is_ignored(found: Repository) -> bool:
    """A folder with tracked files never is."""
    if not found.prefix:
        return False
    path = git.joined([f"./{found.prefix[:-1]}"])
    return bool(git.run("check-ignore", "-z", "--stdin", cwd=found.top, data=path, ok=(0, 1)))
