"""Registering a sandbox's folder as a detached worktree of the user's repository.

Git checks nothing out, so none of the user's filters run: the files are copied as they lie.
"""

import os
from pathlib import Path, PurePosixPath

import attrs

from ...support import files, git
from .trees import Wanted


@attrs.frozen
class Checkout:
    git_dir: Path
    folder: Path

    @classmethod
    def at(cls, folder: Path) -> "Checkout | None":
        """None unless `folder` is the top of a repository."""
        if not (folder / ".git").exists():
            return None
        return cls(_path(git.run("rev-parse", "--absolute-git-dir", cwd=folder)), folder)

    def repository(self) -> Path:
        """The git folder that all its worktrees share."""
        return (self.folder / _path(self._run("rev-parse", "--git-common-dir"))).resolve()

    def head(self) -> str | None:
        commit = self._run("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))
        return commit.decode().strip() or None

    def unignored(self) -> Wanted:
        listed = self._run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = set(map(PurePosixPath, git.fields(listed)))
        folders = {parent for path in paths for parent in path.parents}
        wholes = paths - folders  # files, and repositories within this one

        def is_wanted(text: str) -> bool:
            path = PurePosixPath(text)
            return path in folders or not wholes.isdisjoint((path, *path.parents))

        return is_wanted

    def add_worktree(self, folder: Path, commit: str) -> None:
        """Give the empty `folder` this checkout's index, and `commit` as its head."""
        self._change("worktree", "add", "--detach", "--no-checkout", str(folder), commit)
        added = Checkout(registration(self.repository(), folder), folder)
        index = self._run("ls-files", "-z", "--stage")
        added._change("update-index", "-z", "--index-info", data=index)
        tagged = git.fields(self._run("ls-files", "-z", "-t"))
        if sparse := [line[2:] for line in tagged if line.startswith("S")]:
            skip = ("update-index", "--skip-worktree", "-z", "--stdin")
            added._change(*skip, data=git.joined(sparse))
        files.sync_tree(added.git_dir)
        files.sync(added.git_dir.parent)
        files.sync(folder / ".git")

    def _run(self, *arguments: str, ok: tuple[int, ...] = (0,)) -> bytes:
        return git.run(*arguments, cwd=self.folder, env=self._environment(), ok=ok)

    def _change(self, *arguments: str, data: bytes = b"") -> None:
        git.change_users(*arguments, cwd=self.folder, env=self._environment(), data=data)

    def _environment(self) -> dict[str, str]:
        # Named outright, since a command can rewrite the `.git` of its sandbox.
        return {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.folder)}


def registration(repository: Path, folder: Path) -> Path:
    """All that a repository knows of a worktree. Git names it as the folder, which is unique."""
    return repository / "worktrees" / folder.name


def _path(line: bytes) -> Path:
    return Path(os.fsdecode(line.removesuffix(b"\n")))
