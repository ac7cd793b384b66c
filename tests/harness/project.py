"""Plays an agent's turns in a folder, and reads the folder back as plain values."""

import os
import shutil
import stat
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from .process import Refused
from .session import edit
from .workspace import Workspace


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Executable:
    content: bytes


_VALUES = {"100644": bytes, "100755": Executable, "120000": lambda to: Link(os.fsdecode(to))}


def git(folder, *arguments, **options):
    return Workspace(folder, init=False).git(*arguments, **options)


def init_if_there_is_git(folder):
    """So that the tests of stored edits also run on a machine without it."""
    if shutil.which("git"):
        git(folder, "init")


def read_files(folder):
    """Bytes, a `Link` or an `Executable` by relative path, for all that is outside `.git`."""
    tree = Workspace(folder, init=False).tree()
    return {name: _VALUES[mode](content) for name, (mode, content) in tree.items()}


def read_tree(folder):
    """The permissions and bytes of every file, link and folder outside `.git`, by relative path.

    A link has "link" for permissions, and a folder None for bytes.
    """
    tree = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *names)):
            name, bits = path.relative_to(folder).as_posix(), stat.S_IMODE(path.lstat().st_mode)
            if path.is_symlink():
                tree[name] = "link", os.fsencode(os.readlink(path))
            else:
                tree[name] = f"{bits:o}", None if path.is_dir() else path.read_bytes()
    return tree


def shell(folder, script):
    """Change files as an agent's shell command would."""
    subprocess.run(["sh", "-ec", f"umask 022; {script}"], cwd=folder, check=True)


def write_files(folder, files):
    """Put each value in place of whatever is at its path. None deletes."""
    for name, value in files.items():
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()
        if value is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(value, Link):
            path.symlink_to(value.target)
        elif isinstance(value, Executable):
            path.write_bytes(value.content)
            path.chmod(0o755)
        else:
            path.write_bytes(value)


def by_path(rows, field):
    return {row["path"]: row[field] for row in rows}


class Project:
    """A session and the folder that it works in."""

    def __init__(self, session, folder, store=None):
        self.session, self.folder, self.checkpoint_store = session, folder, store
        folder.mkdir(parents=True, exist_ok=True)

    def files(self):
        return read_files(self.folder)

    def tree(self):
        return read_tree(self.folder)

    def shell(self, script):
        shell(self.folder, script)

    def shell_turn(self, turn, script, *, ends=True):
        """A turn with a start checkpoint that runs a command. Gives the tree that it found."""
        found = self.tree()
        self.checkpoint(turn, "start")
        self.shell(script)
        if ends:
            self.checkpoint(turn)
        return found

    def write(self, files):
        write_files(self.folder, files)

    def checkpoint(self, turn, at="end"):
        return self.session.call(
            "checkpoint/create",
            turnId=turn,
            at=at,
            workspace=str(self.folder),
            store=self.checkpoint_store,
        )

    def turn(self, turn, files, *, start=False):
        """A turn that ends with a checkpoint. Gives the files as it left them."""
        if start:
            self.checkpoint(turn, "start")
        self.write(files)
        self.checkpoint(turn)
        return self.files()

    def edits(self, turn, files):
        """A turn that stores its edits and takes no checkpoint. Gives the files as it left them."""
        for name, after in files.items():
            path = self.folder / name
            before = path.read_bytes() if path.is_file() else None
            self.write({name: after})
            kind = "create" if before is None else "delete" if after is None else "edit"
            self.store(turn, name, kind, before=before, after=after)
        return self.files()

    def rename(self, turn, old, new):
        content = (self.folder / old).read_bytes()
        self.write({old: None, new: content})
        self.store(turn, new, "rename", original=old, before=content, after=content)

    def store(self, turn, name, kind, *, original=None, **contents):
        record = edit(turn, str(uuid.uuid4()), str(self.folder / name), **contents)
        record |= {"kind": kind, "originalPath": original and str(self.folder / original)}
        self.session.call("fileEdit/store", edit=record)

    def diff(self, **params):
        return self.session.call("diff/get", workspace=str(self.folder), **params)

    def rewind(self, turn, **params):
        return self.session.call(
            "session/rewind", turnId=turn, workspace=str(self.folder), **params
        )

    def undo(self, rewound, **params):
        return self.session.call("session/undoRewind", undoId=rewound["undoId"], **params)

    def conflicts(self, turn, **params):
        """The reasons by path, once a rewind is refused as its dry run said and changed nothing."""
        session, before = self.session, self._state()
        planned = self.rewind(turn, dryRun=True, **params)
        reply = session.send("session/rewind", turnId=turn, workspace=str(self.folder), **params)
        assert reply.exception() == Refused("conflict")
        error = next(m["error"] for m in session.sidecar.received if m.get("id") == reply.id)
        assert error["data"]["conflicts"] == planned["conflicts"]
        assert error["data"]["changes"] == planned["changes"]
        assert self._state() == before
        return by_path(planned["conflicts"], "reason")

    def _state(self):
        return self.files(), self.session.turn_ids(), self.session.call("session/listUndos")
