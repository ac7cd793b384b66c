"""Naming what may be a file's only copy, and asking before it goes."""

import json
import shlex
import sys
from pathlib import Path

import click
from rich.filesize import decimal

import agent_sidecar_protocol as wire

from ..support import layout
from ..support.wording import listed
from ._command import Calls, data_root
from ._output import Output
from ._text import one_line

KINDS = {
    "savedState": "what a rewind replaced",
    "checkoutUndo": "what a checkout replaced",
    "workspace": "a snapshot's files",
    "sandboxSnapshot": "a sandbox's snapshot",
}


def describe(copy: wire.KeptCopy) -> str:
    text = f"{copy.id} ({KINDS[copy.kind]}, {decimal(copy.size)})"
    return one_line(
        f"{text} may hold the only copy of {listed(copy.files)}" if copy.files else text
    )


def name_sandboxes(sidecar: Calls, out: Output) -> bool:
    """Those in the data directory, which no `gc` removes. Gives whether there may be any."""
    home = layout.SANDBOXES.at(data_root())
    try:
        boxes = sidecar.call(wire.ListSandboxes()).sandboxes if home.is_dir() else []
    except wire.SidecarError as error:  # as on a full disk, which is just when `gc` must work
        out.warn(f"the sandboxes in {home} stay, but could not be listed: {error.message}")
        return True
    ours = [
        box for box in boxes if box.folder and home.resolve() in Path(box.folder).resolve().parents
    ]
    for box in ours:
        params = shlex.quote(json.dumps({"provider": box.provider, "sandbox": box.sandbox}))
        out.warn(f"{box.folder} (a fork's worktree or a sandbox) may hold the only copy of work")
        out.hint(f"It stays until you run: agent-sidecar call sandbox/destroy {params}")
    return bool(ours)


def name_and_ask(out: Output, copies: list[wire.KeptCopy], *, force: bool) -> None:
    """Only a person at a terminal is asked: a program has said what it wants."""
    precious = [copy for copy in copies if copy.files]
    for copy in precious:
        out.warn(describe(copy))
    is_asked = precious and not force and not out.as_json and sys.stdin.isatty()
    if is_asked and not click.confirm("Remove these for good?"):
        raise click.ClickException("nothing was removed")
