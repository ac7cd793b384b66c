"""Fingerprints of the referenced files that a session's tool calls name."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import Environment, Mount
from agent_sidecar_protocol.names import is_absolute_path

from ..store import events, summary
from ..store.database import Database
from ..support import files
from ..support.task import Task
from ..workspace.states import is_inside

_MAX_PATH_LENGTH = 4096


def is_local(mount: Mount) -> bool:
    return mount.kind == "folder" and mount.path is not None


def of_file(mount: Mount, name: str) -> str | None:
    if not files.is_regular_file(path := Path(mount.path or "", name)):
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def gathered(db: Database, declared: Environment, task: Task, warnings: list[str]) -> Environment:
    """The host's own fingerprints win, since it took them when the files were read."""
    mounts, named = dict(declared.mounts), _named_paths(db)
    for prefix, mount in declared.mounts.items():
        if mount.content != "referenced" or not is_local(mount):
            continue
        root, found = Path(os.path.realpath(mount.path or "")), dict(mount.fingerprints)
        for name in sorted({name for path in named for name in _names(path, prefix, root)}):
            task.step("taking fingerprints", 0)
            try:
                if name not in found and (digest := of_file(mount, name)):
                    found[name] = digest
            except OSError as error:
                warnings.append(f"{root / name} has no fingerprint: {error.strerror}")
        mounts[prefix] = attrs.evolve(mount, fingerprints=found)
    return attrs.evolve(declared, mounts=mounts)


def _named_paths(db: Database) -> set[str]:
    """Tools differ in what they call a path, so every string that could be one counts."""
    cwd, found = summary.read(db).cwd or "", set[str]()
    with closing(events.forward(db, 0)) as log:
        for event, _ in log:
            if event.type == events.TOOL_CALL and not event.abandoned:
                texts = _strings(events.field(event, "arguments"))
                found.update(
                    os.path.join(cwd, one) for one in texts if len(one) <= _MAX_PATH_LENGTH
                )
    return set(filter(is_absolute_path, found))


def _strings(value: Any) -> Iterator[str]:
    stack = [value]
    while stack:
        if isinstance(item := stack.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            stack += item.values() if isinstance(item, dict) else item


def _names(path: str, prefix: str, root: Path) -> Iterator[str]:
    """Its name in the mount, taken as a path of this machine or as one under the prefix."""
    places = [Path(path)]
    if places[0].is_relative_to(prefix):
        places.append(root / places[0].relative_to(prefix))
    for place in (Path(os.path.realpath(one)) for one in places if os.path.isfile(one)):
        if place.is_relative_to(root) and is_inside(name := place.relative_to(root).as_posix()):
            yield name
