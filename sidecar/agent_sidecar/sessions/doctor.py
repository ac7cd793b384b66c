"""Checking every session, and salvaging the damaged ones into new sessions."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import CheckedStorage, ErrorKind, Problem, SidecarError

from ..store import catalogue, integrity, repair, session_file, summary
from ..store.failures import explained
from ..store.summary import Summary
from ..support.task import Task
from . import cataloguing, checkpoints, copies
from .data_dir import ATTACHMENTS, DATABASE, read_folder
from .host import Host


def check(host: Host, task: Task, *, salvage: bool) -> CheckedStorage:
    data_dir = host.data_dir
    data_dir.presence.sweep()
    names = sorted(
        name for name in data_dir.folder_names() if (data_dir.sessions / name / DATABASE).exists()
    )
    problems = []
    for done, name in enumerate(names):
        task.step("checking sessions", done / len(names))
        try:
            with (
                explained(),
                data_dir.presence.guard(name),
                read_folder(data_dir.sessions / name, name) as found,
            ):
                if found:
                    integrity.verify(found[0])
        except SidecarError as error:
            new = _salvage(host, name) if salvage and error.kind is ErrorKind.CORRUPT else None
            problems.append(
                Problem(folder=name, kind=error.kind.value, message=error.message, salvaged_as=new)
            )
    (data_dir.root / catalogue.FILE_NAME).unlink(missing_ok=True)
    cataloguing.query(host, lambda _: None)
    return CheckedStorage(checked=len(names), problems=problems)


def _salvage(host: Host, name: str) -> str | None:
    """None if nothing could be read. An earlier salvage is left as it is."""
    data_dir, new = host.data_dir, f"{name.replace('~', '-')}-salvaged"
    if data_dir.exists(new):
        return new
    with (
        suppress(SidecarError),
        explained(),
        data_dir.presence.scratch() as scratch,
        ExitStack() as on_failure,
    ):
        _copy_files(host, name, scratch / DATABASE)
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
                checkpoints.give_to_fork(data_dir.root, db, new, on_failure)
            copies.copy_attachments(data_dir.sessions / name / ATTACHMENTS, folder / ATTACHMENTS)
        on_failure.pop_all()
        return new
    return None


def _copy_files(host: Host, name: str, target: Path) -> None:
    source = host.data_dir.sessions / name / DATABASE
    with host.data_dir.presence.guard(name):
        session_file.copy_bytes(source, target)
        with suppress(FileNotFoundError):
            shutil.copyfile(session_file.log_of(source), session_file.log_of(target))
