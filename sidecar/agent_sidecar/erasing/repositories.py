"""Erasing in private checkpoints, by writing their commits again without the files that hold it.

A new commit lists such a file as withheld, so that a rewind takes it for unknown and not absent.
New commits get refs of their own, then the sessions name them, and only then do the old ones go.
The same commit always gives the same new one, so after a kill it can all be done again.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store.checkpoints import EXTRA
from ..store.finding import Look
from ..support import files, git
from ..workspace import notes
from ..workspace.repository import Repository

_HOLDING = "refs/erasing/"
_TREE = b"40000"
FILE = "checkpoint's version of a file"
_Dropped = dict[str, str]
"""The blob that was at each path."""


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._env = {**git.NO_USER_CONFIG, "GIT_DIR": str(folder)}

    def run(self, *arguments: str, data: bytes = b"") -> bytes:
        return git.run(*arguments, cwd=self.folder, env=self._env, data=data)

    def refs(self) -> dict[str, str]:
        lines = self.run("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
        return dict(os.fsdecode(line).split(" ") for line in lines)

    def holders(self, look: Look, commits: list[str] | None = None) -> dict[str, str]:
        """The kind of each object that holds the text: of all, or of those that commits lead to."""
        if commits is None:
            names = self.run("cat-file", "--batch-all-objects", "--unordered", "--batch-check")
        else:
            asked = "".join(f"{commit}\n" for commit in commits).encode()
            names = self.run("rev-list", "--objects", "--ignore-missing", "--stdin", data=asked)
        found = {}
        with self.reader() as read:
            for line in names.splitlines():
                kind, data = read(name := line.split()[0].decode())
                if look(FILE if kind == "blob" else "file's name in a checkpoint", data):
                    found[name] = kind
        return found

    @contextmanager
    def reader(self) -> Iterator["_Reader"]:
        with git.start("cat-file", "--batch", cwd=self.folder, env=self._env) as process:
            yield _Reader(process.stdin, process.stdout)

    def write(self, kind: str, data: bytes) -> str:
        return self.run("hash-object", "-w", "-t", kind, "--stdin", data=data).decode().strip()


@attrs.frozen
class _Reader:
    request: IO[bytes] | None
    reply: IO[bytes] | None

    def __call__(self, name: str) -> tuple[str, bytes]:
        assert self.request and self.reply
        self.request.write(f"{name}\n".encode())
        self.request.flush()
        match self.reply.readline().split():
            case [_, kind, size] if len(data := self.reply.read(int(size))) == int(size):
                self.reply.read(1)
                return kind.decode(), data
        raise SidecarError(ErrorKind.CORRUPT, f"the repository has lost object {name}")


@attrs.define
class Rewritten:
    commits: dict[str, str] = attrs.Factory(dict)
    """The new commit for each old one."""
    lost: set[str] = attrs.Factory(set)
    """Those that hold it in a file's name. Without the name, that file would read as absent."""
    paths: dict[str, set[str]] = attrs.Factory(dict)
    """The files that each old commit loses, relative to its workspace."""


def rewrite(
    store: Git, held: Mapping[str, str], prefixes: Mapping[str, str], *, changes: bool
) -> Rewritten:
    """`prefixes` says where the workspace is in a commit's tree. No ref of a session changes."""
    done, refs = Rewritten(), store.refs()
    write = store.write if changes else lambda kind, data: "0" * len(next(iter(held)))
    with store.reader() as read:

        @cache
        def without(tree: str) -> tuple[str, _Dropped] | None:
            if tree in held:
                return None
            kept = []
            dropped: _Dropped = {}
            for mode, name, target in _entries(read(tree)[1], len(tree) // 2):
                if mode == _TREE:
                    if (inner := without(target)) is None:
                        return None
                    target = inner[0]
                    dropped |= {f"{os.fsdecode(name)}/{path}": b for path, b in inner[1].items()}
                elif target in held:
                    dropped[os.fsdecode(name)] = target
                    continue
                kept.append(b"%b %b\0%b" % (mode, name, bytes.fromhex(target)))
            return (write("tree", b"".join(kept)) if dropped else tree), dropped

        def tree_of(commit: str) -> tuple[str, _Dropped] | None:
            return None if commit in held else without(read(commit)[1].split()[1].decode())

        for ref, commit in refs.items():
            if ref.startswith(_HOLDING):
                continue
            if (new := tree_of(commit)) is None:
                done.lost.add(commit)
                continue
            prefix = "" if ref.endswith(EXTRA) else prefixes.get(commit, "")
            dropped = {path.removeprefix(prefix): blob for path, blob in new[1].items()}
            extra = tree_of(refs[ref + EXTRA]) if ref + EXTRA in refs else None
            if dropped := dropped | (extra[1] if extra else {}):
                done.commits[commit] = write("commit", _commit(read(commit)[1], new[0], dropped))
                done.paths[commit] = set(dropped)
    if changes:
        holding = (f"update {_HOLDING}{old} {new}\n" for old, new in done.commits.items())
        store.run("update-ref", "--stdin", data="".join(holding).encode())
        _sync_folders(store.folder)
    return done


def _entries(tree: bytes, id_bytes: int) -> Iterator[tuple[bytes, bytes, str]]:
    start = 0
    while start < len(tree):
        end = tree.index(b"\0", start)
        mode, _, name = tree[start:end].partition(b" ")
        start = end + 1 + id_bytes
        yield mode, name, tree[end + 1 : start].hex()


def _commit(old: bytes, tree: str, dropped: _Dropped) -> bytes:
    """A stamp stands for each file, so that two checkpoints still tell whether it changed."""
    known = notes.read(old)
    stamps = {
        path: f"erased {blob[:6]} {known.file_bits(path) or 0o600:o}"
        for path, blob in dropped.items()
    }
    known = attrs.evolve(
        known, withheld=sorted({*known.withheld, *dropped}), stamps=stamps | known.stamps
    )
    headers, subject, *_ = old.split(b"\n\n")
    body = notes.message(known).partition(b"\n\n")[2]
    return b"tree %b\n%b\n\n%b\n\n%b" % (tree.encode(), headers.partition(b"\n")[2], subject, body)


def let_go(repository: Repository, done: Rewritten) -> None:
    """Move the refs to the new commits, and remove every object that no ref leads to."""
    store, commands = Git(repository.git_dir), []
    for ref, commit in store.refs().items():
        if commit in done.commits:
            commands.append(f"update {ref} {done.commits[commit]}\n")
        elif commit in done.lost:
            commands.append(f"delete {ref}\n")
    store.run("update-ref", "--stdin", data=os.fsencode("".join(commands)))
    _sync_folders(store.folder)
    holding = (f"delete {ref}\n" for ref in store.refs() if ref.startswith(_HOLDING))
    store.run("update-ref", "--stdin", data="".join(holding).encode())
    files.remove_tree(repository.capture_dir)
    store.run("repack", "-a", "-d", "-n", "-q")
    store.run("prune", "--expire=now")
    _sync_folders(store.folder)


def remove_unfinished(store: Git) -> None:
    """What a killed git left cannot be read as objects. Hold the repository's lock."""
    objects = store.folder / "objects"
    for path in (*objects.glob("tmp_*"), *objects.glob("*/tmp_*"), *objects.glob("pack/.tmp-*")):
        files.remove_tree(path)
    for pack in objects.glob("pack/*.pack"):
        if not pack.with_suffix(".idx").exists():
            files.remove_file(pack)


def _sync_folders(folder: Path) -> None:
    """Git flushes files, but no name."""
    for parent, _, _ in os.walk(folder):
        files.sync(Path(parent))
