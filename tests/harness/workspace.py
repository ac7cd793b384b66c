"""A user's folder, in a real git repository or in none."""

import os
import stat
import subprocess
from pathlib import Path

_IDENTITY = {"NAME": "Test", "EMAIL": "test@example.invalid"}


def _walk(folder, skip=()):
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        paths = (Path(parent, name) for name in (*folders, *names) if name not in skip)
        for path in paths:
            if path.is_symlink() or path.is_file():
                yield path.relative_to(folder).as_posix(), path


def _entry(path):
    if path.is_symlink():
        return "120000", os.fsencode(os.readlink(path))
    return "100755" if path.stat().st_mode & stat.S_IXUSR else "100644", path.read_bytes()


class Workspace:
    """`init=False` leaves the folder as it is: plain, or a part of another repository."""

    def __init__(self, path, *, init=True):
        self.path = Path(path).resolve()
        self.path.mkdir(parents=True, exist_ok=True)
        if init:
            self.git("init", "--initial-branch=main")

    def __str__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def git(self, *arguments, data=None, check=True):
        """What git printed, as bytes. The machine's own git settings take no part."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_{name}": value for name, value in _IDENTITY.items()}
        done = subprocess.run(
            ["git", *map(str, arguments)], cwd=self.path, env=env, input=data, capture_output=True
        )
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return done.stdout

    def write(self, name, content, *, executable=False):
        """Put a regular file there, in place of any file or link."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            path.unlink()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o755 if executable else 0o644)
        return path

    def commit(self, message="work"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)

    def tree(self):
        """{path: (git's mode, bytes)} of every file and link on disk, outside any `.git`."""
        return {name: _entry(path) for name, path in _walk(self.path, skip={".git"})}

    def captured(self, revision, git_dir=None):
        """The same for a commit."""
        place = ["--git-dir", git_dir] if git_dir else []
        listing = self.git(*place, "ls-tree", "-rz", "--full-tree", revision)
        tree = {}
        for line in os.fsdecode(listing).split("\0")[:-1]:
            details, name = line.split("\t", 1)
            mode, _, blob = details.split()
            tree[name] = mode, self.git(*place, "cat-file", "blob", blob)
        return tree

    def agent_refs(self):
        return self.git("for-each-ref", "--format=%(refname)", "refs/agents/").decode().split()

    def fingerprint(self):
        """The bytes and time of each file of the repository, but for objects and our refs."""
        folder = self.git("rev-parse", "--path-format=absolute", "--git-common-dir")
        return {
            name: (_entry(path), path.lstat().st_mtime_ns)
            for name, path in _walk(os.fsdecode(folder[:-1]))
            if not name.startswith(("objects/", "refs/agents/"))
        }
