"""Importing one file, by the first format that knows it."""

import json
import os
from collections.abc import Container
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions.indexing import Batch
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support.task import Task
from . import homes
from .format import Import
from .outcome import Outcome
from .registry import FORMATS

# These would fail every later file too.
_FATAL = (ErrorKind.CANCELLED, ErrorKind.DISK_FULL)


def take(
    storage: Storage,
    task: Task,
    path: Path,
    unwanted: Container[str],
    only: str | None = None,
    batch: Batch | None = None,
) -> Import:
    task.step(path.name, 0)
    stamp = homes.stamp_of(os.path.abspath(path), path.stat())
    file = Import(storage, task, path, stamp, unwanted, only, batch)
    readers = (one.read for one in FORMATS.values() if one.recognizes and one.recognizes(file))
    if (read := next(readers, None)) is None:
        raise SidecarError(ErrorKind.FOREIGN_FORMAT, f"{path} is of no known format: {_why(file)}")
    read(file)
    return file


def attempt(
    storage: Storage, task: Task, path: Path, unwanted: Container[str], batch: Batch | None = None
) -> Outcome:
    """For one of many files. What is wrong with it alone is part of the outcome."""
    try:
        with as_sidecar_errors():
            return take(storage, task, path, unwanted, batch=batch)
    except SidecarError as error:
        if error.kind in _FATAL:
            raise
        return Outcome.refusal(str(path), error)


def _why(file: Import) -> str:
    if not file.path.stat().st_size:
        return "it is empty"
    if file.path.suffix.lower() == ".json" and not file.document:
        try:
            json.loads(file.path.read_bytes())
        except (ValueError, RecursionError) as error:
            return f"it is not valid JSON: {error}"
    elif not (file.head or file.document):
        return "it does not begin like a transcript, which has one JSON object to a line in UTF-8"
    return "it is JSON, but not that of an agent which has a reader"
