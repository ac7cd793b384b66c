"""What the processes that share a data directory know of each other.

Each holds one lock for as long as it lives, and leaves an empty file for each session it has open.
So an open session costs no descriptor, and a dead process's claims lapse by themselves.

    run/processes/<token>/alive     locked while that process lives
    run/processes/<token>/open/     the session folders that it has open
    run/processes/<token>/deleting/ those that it has told its host it will delete
    run/processes/<token>/scratch/  its unfinished work
    run/processes/<token>/incoming/ large contents that its host is sending
    run/processes/<token>/drafts/   the paths of its unfinished work among the user's files
    run/changed/, run/claimed/      session folders that the catalogue has yet to read again
    run/locks/                      short-lived locks
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from . import layout
from .files import draft_name, is_draft, make_folder, names_in, remove_tree
from .locks import locked, try_lock, unlock

_GUARDS = 64


class Presence:
    def __init__(self, root: Path) -> None:
        """`root` is the data directory."""
        self._locks = layout.LOCKS.at(root)
        self._changed = layout.CHANGED.at(root)
        self._claimed = layout.CLAIMED.at(root)
        self._processes = layout.PROCESSES.at(root)
        self._own = self._processes / os.urandom(8).hex()
        self._alive: int | None = None
        self._incoming_to_make: Path | None = None

    def guard(self, folder: str) -> AbstractContextManager[None]:
        """Keep a session's folder from appearing or going. Hold no other guard meanwhile."""
        return locked(self._guard_path(folder))

    @contextmanager
    def changing(self, *folders: str) -> Iterator[None]:
        """The guards, for one who makes or removes the folders. They are taken in a fixed order."""
        with ExitStack() as stack:
            for path in sorted(set(map(self._guard_path, folders))):
                stack.enter_context(locked(path))
            for folder in folders:
                _mark(self._changed / folder)
            yield

    def _guard_path(self, folder: str) -> Path:
        return self._locks / str(zlib.crc32(os.fsencode(folder)) % _GUARDS)

    @property
    def token(self) -> str:
        """Names this process to others, and is never used again, unlike a process id."""
        return self._join().name

    def live_tokens(self) -> set[str]:
        return {self._own.name, *(other.name for other in self._others() if self._is_alive(other))}

    def is_other_live_process(self, token: str | None) -> bool:
        others = self._others() if token else ()
        return any(other.name == token and self._is_alive(other) for other in others)

    def mark_open(self, folder: str) -> None:
        """Call it under the folder's guard."""
        _mark(self._join() / "open" / folder)
        if incoming := self._incoming_to_make:
            with suppress(OSError):  # the host can do without it
                incoming.mkdir(mode=0o700, exist_ok=True)
                self._incoming_to_make = None

    def offer_incoming(self) -> Path:
        """A folder for the host's files, from the first open until this process has gone."""
        self._incoming_to_make = self._own / "incoming"
        return self._incoming_to_make

    def mark_closed(self, folder: str) -> None:
        _move_mark(self._own / "open" / folder, self._changed)

    def is_open_here(self, folder: str) -> bool:
        return (self._own / "open" / folder).exists()

    def is_open_anywhere(self, folder: str) -> bool:
        """Also by a process that has died."""
        marks = (
            os.path.join(self._processes, one, "open", folder) for one in names_in(self._processes)
        )
        return any(map(os.path.exists, marks))

    def is_open_elsewhere(self, folder: str) -> bool:
        return self._is_marked_elsewhere("open", folder)

    def mark_deleting(self, folder: str) -> None:
        _mark(self._join() / "deleting" / folder)

    def unmark_deleting(self, folder: str) -> None:
        (self._own / "deleting" / folder).unlink(missing_ok=True)

    def is_deleting_here(self, folder: str) -> bool:
        return (self._own / "deleting" / folder).exists()

    def is_deleting_elsewhere(self, folder: str) -> bool:
        return self._is_marked_elsewhere("deleting", folder)

    def _is_marked_elsewhere(self, kind: str, folder: str) -> bool:
        return any(
            (other / kind / folder).exists() and self._is_alive(other) for other in self._others()
        )

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the data directory's file system, removed even after a crash."""
        folder = self._join() / "scratch" / os.urandom(8).hex()
        make_folder(folder, durable=False)
        try:
            yield folder
        finally:
            remove_tree(folder)

    @contextmanager
    def draft_beside(self, target: Path) -> Iterator[Path]:
        """A free name next to a path of the user's. What is left there goes, even after a crash."""
        self.sweep()
        draft = target.with_name(draft_name())
        _mark(note := self._join() / "drafts" / draft.name)
        try:
            note.write_bytes(os.fsencode(draft))
            yield draft
        finally:
            remove_tree(draft)
            note.unlink()

    def open_anywhere(self) -> set[str]:
        """Folders that may be written at any moment. Ask before `claim_changes`, not after."""
        return self._open_in(names_in(self._processes))

    def open_by_the_living(self) -> set[str]:
        return self._open_in(self.live_tokens())

    def _open_in(self, tokens: Iterable[str]) -> set[str]:
        return {name for token in tokens for name in names_in(self._processes / token / "open")}

    def claim_changes(self) -> set[str]:
        """Folders made, closed or removed. They are offered again until `forget_changes`."""
        changed = names_in(self._changed)
        self.claim_changes_of(changed)
        return {*changed, *names_in(self._claimed)}

    def claim_changes_of(self, folders: Iterable[str]) -> None:
        for folder in folders:
            _move_mark(self._changed / folder, self._claimed)

    def forget_changes(self, folders: Iterable[str]) -> None:
        for folder in folders:
            (self._claimed / folder).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Clear away what dead processes left."""
        for other in self._others():
            if not self._is_alive(other):
                self._clear(other)

    def leave(self) -> None:
        if self._alive is not None:
            unlock(self._alive)
            self._alive = None
            self._clear(self._own)

    def _clear(self, process: Path) -> None:
        for folder in names_in(process / "open"):
            _move_mark(process / "open" / folder, self._changed)
        for name in filter(is_draft, names_in(process / "drafts")):
            with suppress(FileNotFoundError):  # another process is clearing it too
                draft = Path(os.fsdecode((process / "drafts" / name).read_bytes()))
                if draft.name == name:
                    remove_tree(draft)
        remove_tree(process)

    def _join(self) -> Path:
        if self._alive is None:
            with self._probing_lock():
                if self._alive is None:
                    self._alive = try_lock(self._own / "alive")
        return self._own

    def _others(self) -> list[Path]:
        processes = (self._processes / token for token in names_in(self._processes))
        return [process for process in processes if process != self._own and process.is_dir()]

    def _is_alive(self, process: Path) -> bool:
        with self._probing_lock(), suppress(FileNotFoundError):
            if not (process / "alive").exists():
                return False
            if (descriptor := try_lock(process / "alive")) is None:
                return True
            unlock(descriptor)
        return False

    def _probing_lock(self) -> AbstractContextManager[None]:
        """Held while an `alive` lock is tried, so that the try is not taken for a live process."""
        return locked(self._locks / "processes")


def _mark(path: Path) -> None:
    make_folder(path.parent, durable=False)
    path.touch(mode=0o600)


def _move_mark(mark: Path, folder: Path) -> None:
    make_folder(folder, durable=False)
    with suppress(FileNotFoundError):
        os.replace(mark, folder / mark.name)
