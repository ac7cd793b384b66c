"""Where a path leads once the folder that holds it has moved."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from .edits import local_path


def mover(old: str, new: str) -> Callable[[str], str]:
    """Maps a path or file URI under `old` to its place under `new`, and leaves others alone."""
    sources, target = (
        {Path(os.path.normpath(old)), Path(os.path.realpath(old))},
        Path(os.path.realpath(new)),
    )
    sources.discard(target)  # a link may have been left behind
    if any(target.is_relative_to(source) for source in sources):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.toPath: it lies inside fromPath")

    def moved(given: str) -> str:
        for source in sources:
            with suppress(ValueError):
                path = target / local_path(given).relative_to(source)
                return path.as_uri() if given.startswith("file:/") else str(path)
        return given

    return moved
