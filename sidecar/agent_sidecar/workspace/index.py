"""A git folder of our own, whose index follows a workspace's exact bytes.

It has its own settings and attributes, and writes its objects into another repository.
"""

import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import attrs

from ..support import files, git
from .repository import Repository

_CONFIG = """\
[core]
repositoryFormatVersion = 1
fileMode = {has_modes}
symlinks = true
longPaths = true
sharedRepository = {sharing}
[splitIndex]
sharedIndexExpire = now
[index]
version = 4
[extensions]
objectFormat = {object_format}
[user]
name = agent-sidecar
email = agent-sidecar@localhost
"""
# These outrank every .gitattributes.
_ATTRIBUTES = "* -text !eol !filter !ident !working-tree-encoding\n"
_WORTH_A_PACK = 200
_FILES_PER_PACK = 5000
"""Git compares each file of a pack with all before it."""


@attrs.frozen
class Index:
    """A git index file of our own. Paths are relative to the workspace."""

    repository: Repository
    folder: Path
    objects: Path
    name: str = "index"
    is_scratch: bool = False
    """Whether all that it writes is thrown away, and so need not be flushed."""

    def reset(self) -> None:
        """Start again with an empty folder."""
        sharing = "false"
        if self.repository.users:  # new objects in a group's repository must stay open to the group
            sharing = self.repository.run("config", "--default=false", "core.sharedRepository")
        config = _CONFIG.format(
            has_modes=sys.platform != "win32",
            sharing=sharing.strip() or "true",
            object_format=self.repository.object_format,
        )
        files.remove_tree(self.folder)
        for name in ("refs", "info"):
            files.make_folder(self.folder / name)
        (self.folder / "config").write_bytes(config.encode())
        (self.folder / "info" / "attributes").write_bytes(_ATTRIBUTES.encode())
        (self.folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        files.sync_tree(self.folder)

    def add(self, paths: Collection[str]) -> None:
        if len(paths) < _WORTH_A_PACK or self.repository.users or self.is_scratch:
            self._update(paths, "--add", "--remove")
            return
        # Git streams what it takes for big files into one pack, which needs only one flush.
        packing, ordered = ("-c", "core.bigFileThreshold=1"), sorted(paths)
        for start in range(0, len(ordered), _FILES_PER_PACK):
            part = git.joined(ordered[start : start + _FILES_PER_PACK])
            self.run(*packing, "update-index", "--add", "--remove", "-z", "--stdin", data=part)

    def remove(self, paths: Collection[str]) -> None:
        self._update(paths, "--force-remove")

    def add_known(self, entries: Iterable[tuple[str, str]]) -> None:
        """Add objects that exist already: each a path, and what `ls-files -s` says of it."""
        lines = (f"{about}\t{self.repository.prefix}{path}" for path, about in entries)
        self.run("update-index", "-z", "--index-info", data=git.joined(lines))

    def write_tree(self) -> str:
        return self.run("write-tree").decode().strip()

    def commit(self, tree: str, message: bytes) -> str:
        return self.run("commit-tree", tree, data=message).decode().strip()

    def run(self, *arguments: str, data: bytes = b"") -> bytes:
        return git.finish(self.start(*arguments), data)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        env = {
            **git.NO_USER_CONFIG,
            "GIT_DIR": str(self.folder),
            "GIT_INDEX_FILE": str(self.folder / self.name),
            "GIT_WORK_TREE": str(self.repository.top),
            "GIT_OBJECT_DIRECTORY": str(self.objects),
        }
        # A split index rewrites only what changed. A folder has room for just one.
        settings = ["-c", f"core.splitIndex={self.name == 'index'}"]
        settings += ["-c", "core.fsync=none"] * self.is_scratch
        return git.start(*settings, *arguments, cwd=self.repository.workspace, env=env)

    def _update(self, paths: Collection[str], *options: str) -> None:
        if paths:
            self.run("update-index", *options, "-z", "--stdin", data=git.joined(sorted(paths)))
