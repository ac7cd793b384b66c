"""Reading checkpoints, through a scratch repository that borrows their objects and writes none."""

import os
import subprocess
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store.checkpoints import Stored
from ..support import git
from .states import State, blob_id

Change = tuple[State | None, State | None]


class Objects:
    """The git objects of a workspace's checkpoints.

    git is not run until a checkpoint is looked at, so stored edits can be read without it.
    """

    def __init__(self, checkpoints: Sequence[Stored], data_dir: Path, scratch: Path) -> None:
        self.checkpoints = checkpoints
        self.data_dir = data_dir
        self.scratch = scratch
        self.algorithm = checkpoints[-1].object_format if checkpoints else "sha1"
        alike = (row for row in checkpoints if row.object_format == self.algorithm)
        self.stores = {data_dir / ref.repository / "objects" for row in alike for ref in row.refs}
        self._lent: dict[str, Callable[[], bytes]] = {}
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()

    @cached_property
    def git_dir(self) -> Path:
        folder = self.scratch / "reader.git"
        git.init_bare(folder, self.algorithm)
        borrowed = b"".join(_c_quoted(str(store)) + b"\n" for store in self.stores)
        (folder / "objects" / "info" / "alternates").write_bytes(borrowed)
        return folder

    def git(self, *arguments: str, data: bytes = b"") -> bytes:
        unsynced = ("-c", "core.fsync=none", *arguments)  # all that it writes is scratch
        return git.run(*unsynced, cwd=self.scratch, env=self._environment(), data=data)

    @cached_property
    def existing(self) -> set[str]:
        """The checkpoints' commits that their repositories still have."""
        asked = "".join(f"{ref.commit}\n" for row in self.checkpoints for ref in row.refs)
        answers = self.git("cat-file", "--batch-check", data=asked.encode()).decode().splitlines()
        return {answer.split()[0] for answer in answers if " commit " in answer}

    def lend(self, load: Callable[[], bytes]) -> State:
        """Make a content that no checkpoint has readable here, such as that of a stored edit."""
        state = State(blob_id(load(), self.algorithm))
        self._lent[state.id] = load
        return state

    def keep(self, data: bytes) -> State:
        """Lend a content by way of a scratch file."""
        path = self.scratch / blob_id(data, self.algorithm)
        path.write_bytes(data)
        self._lent[path.name] = path.read_bytes
        return State(path.name)

    def is_lent(self, state: State) -> bool:
        return state.id in self._lent

    def read(self, state: State) -> bytes:
        return self._lent[state.id]() if self.is_lent(state) else self.read_object(state.id)

    def read_object(self, name: str) -> bytes:
        if self._reader is None:
            self._reader = git.start(
                "cat-file", "--batch", cwd=self.scratch, env=self._environment()
            )
        request, reply = self._reader.stdin, self._reader.stdout
        assert request and reply
        request.write(f"{name}\n".encode())
        request.flush()
        match reply.readline().split():
            case [_, _, size] if len(data := reply.read(int(size))) == int(size):
                reply.read(1)
                return data
        raise SidecarError(ErrorKind.CORRUPT, f"the repository has lost object {name}")

    def _environment(self) -> dict[str, str]:
        return {**git.NO_USER_CONFIG, "GIT_DIR": str(self.git_dir)}


def _c_quoted(path: str) -> bytes:
    """The form in which git reads any path from a line."""
    return b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
