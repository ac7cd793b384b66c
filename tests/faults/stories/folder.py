"""The random changes that agents and the user make to a folder."""

import os
import shutil
from contextlib import contextmanager, suppress

from tests.harness.project import read_tree

NAMES = ["a", "b c", "é"]
IGNORE = b".env\n/build/\n"


def is_ignored(path):
    return path.rpartition("/")[2] == ".env" or is_under(path, ["build"])


def is_under(path, others):
    return any(f"{path}/".startswith(f"{other}/") for other in others)


def files_of(tree):
    """The files and links, with only the executable bit of their permissions."""
    return {
        path: (bits if bits == "link" else int(bits, 8) & 0o100, data)
        for path, (bits, data) in tree.items()
        if data is not None
    }


def differing(one, other):
    return {path for path, _ in one.items() ^ other.items()}


class Folder:
    def __init__(self, path, chance):
        self.path, self._chance, self._count = path, chance, 0
        path.mkdir()
        (path / ".gitignore").write_bytes(IGNORE)

    def tree(self):
        return read_tree(self.path)

    def content(self):
        """Each is unlike all others. Some take much room here and little once compressed."""
        self._count += 1
        return b"%d\n" % self._count + bytes(self._chance.choice([0, 0, 0, 150_000]))

    def plain_file(self):
        """A file that an edit tool could change, or None."""
        found = files_of(self.tree()).items()
        names = [p for p, (bits, _) in found if bits != "link" and p != ".gitignore"]
        names = sorted(name for name in names if not is_ignored(name))
        return self._chance.choice(names) if names else None

    def change(self):
        """One change of the kind that a shell command makes."""
        chance = self._chance
        existing = sorted(self.tree().keys() - {".gitignore"})
        old = self.path / chance.choice(existing) if existing else None
        kind = chance.choice(["write"] * 4 + ["remove", "move", "chmod", "chmod", "mkdir", "link"])
        name = "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
        if kind == "write" and chance.random() < 0.2:
            name = chance.choice([".env", "a/.env", "build/out"])
        if kind == "chmod" and old and not old.is_symlink():
            modes = [0o755, 0o700, 0o555] if old.is_dir() else [0o644, 0o600, 0o755, 0o444]
            return old.chmod(chance.choice(modes))
        with self._writable():
            if kind == "remove" and old:
                _remove(old)
            elif kind == "move" and old and not is_ignored(old.name) and old.parent.name != "build":
                old.rename(aside := self.path / "moving")
                aside.rename(self._cleared(name))
            elif kind == "mkdir":
                self._cleared(name).mkdir()
            elif kind == "link":
                self._cleared(name).symlink_to(f"nowhere-{self._chance.random()}")
            else:
                self._cleared(name).write_bytes(self.content())
        return None

    def rewrite(self, name):
        """Give a file new content and keep its permissions. Returns its bytes before and after."""
        path, after = self.path / name, self.content()
        before, mode = path.read_bytes(), path.stat().st_mode
        path.chmod(0o600)
        path.write_bytes(after)
        path.chmod(mode)
        return before, after

    def wipe(self):
        with self._writable():
            for name in set(os.listdir(self.path)) - {".git", ".gitignore"}:
                _remove(self.path / name)

    def _cleared(self, name):
        path = self.path
        for part in name.split("/")[:-1]:
            if (path := path / part).is_symlink() or not path.is_dir():
                _remove(path)
                path.mkdir()
        _remove(self.path / name)
        return self.path / name

    @contextmanager
    def _writable(self):
        closed = [self.path / path for path, (bits, _) in self.tree().items() if bits == "555"]
        closed = [path for path in closed if path.is_dir()]
        for path in closed:
            path.chmod(0o755)
        yield
        for path in closed:
            with suppress(OSError):
                if path.is_dir() and not path.is_symlink():
                    path.chmod(0o555)


def _remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
