"""Checking every session, and salvaging the damaged ones into new sessions."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import CheckedStorage, ErrorKind, Problem, SidecarError

from ..sessions import cataloguing, checkpoint_refs, copies
from ..sessions.data_dir import read_folder
from ..sessions.storage import Storage
from ..store import session_file, summary
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..store.whole_file import integrity, repair
from ..support.layout import ATTACHMENTS, DATABASE
from ..support.task import Task


def check(storage: Storage, task: Task, *, salvage: bool) -> CheckedStorage:
    data_dir = storage.data_dir
    data_dir.presence.sweep()
    names = sorted(
        name for name in data_dir.folder_names() if (data_dir.sessions / name / DATABASE).exists()
    )
    problems = []
    for done, name in enumerate(names):
        task.step("checking sessions", done / len(names))
        try:
            with (
                as_sidecar_errors(),
                data_dir.presence.guard(name),
                read_folder(data_dir.sessions / name, name) as found,
            ):
                if found:
                    integrity.verify(found[0])
        except SidecarError as error:
            new = _salvage(storage, name) if salvage and error.kind is ErrorKind.CORRUPT else None
            problems.append(
                Problem(folder=name, kind=error.kind.value, message=error.message, salvaged_as=new)
            )
    data_dir.catalogue.unlink(missing_ok=True)
    cataloguing.query(storage, lambda _: None)
    return CheckedStorage(checked=len(names), problems=problems)


def _salvage(storage: Storage, name: str) -> str | None:
    """None if nothing could be read. An earlier salvage is left as it is."""
    data_dir, new = storage.data_dir, f"{name.replace('~', '-')}-salvaged"
    if data_dir.exists(new):
        return new
    with (
        suppress(SidecarError),
        as_sidecar_errors(),
        data_dir.presence.scratch() as scratch,
        ExitStack() as on_failure,
    ):
        _copy_files(storage, name, scratch / DATABASE)
        with data_dir.new_folder(new) as folder:
            with session_file.draft(folder / DATABASE) as db:
                if not repair.salvage(db, scratch / DATABASE):
                    raise SidecarError(ErrorKind.CORRUPT, "nothing could be read")
                old = Summary(id=new)
                with suppress(SidecarError):
                    old = summary.read(db)
                title = f"{old.title or name} (salvaged)"
                summary.write(db, attrs.evolve(old, id=new, title=title, owner=None))
                repair.continue_numbering(db)
                checkpoint_refs.give_to_fork(data_dir.root, db, new, on_failure)
            copies.copy_attachments(data_dir.sessions / name / ATTACHMENTS, folder / ATTACHMENTS)
        on_failure.pop_all()
        return new
    return None


def _copy_files(storage: Storage, name: str, target: Path) -> None:
    source = storage.data_dir.sessions / name / DATABASE
    with storage.data_dir.presence.guard(name):
        session_file.copy_bytes(source, target)
        with suppress(FileNotFoundError):
            shutil.copyfile(session_file.log_of(source), session_file.log_of(target))
