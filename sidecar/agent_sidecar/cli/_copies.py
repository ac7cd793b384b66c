"""Naming what may be a file's only copy, and asking before it goes."""

import sys

import click
from rich.filesize import decimal

import agent_sidecar_protocol as wire

from ..support.wording import listed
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


def name_and_ask(out: Output, copies: list[wire.KeptCopy], *, force: bool) -> None:
    """Only a person at a terminal is asked: a program has said what it wants."""
    precious = [copy for copy in copies if copy.files]
    for copy in precious:
        out.warn(describe(copy))
    is_asked = precious and not force and not out.as_json and sys.stdin.isatty()
    if is_asked and not click.confirm("Remove these for good?"):
        raise click.ClickException("nothing was removed")
