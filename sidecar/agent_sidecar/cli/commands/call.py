"""`agent-sidecar call`: any method, for scripts."""

import json
import sys
from typing import Any

import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.converter import converter, from_wire
from agent_sidecar_protocol.table import call_named

from .._command import Calls, command
from .._output import Output


@command(check_params=False)
@click.argument("method")
@click.argument("params", required=False, metavar="[JSON]")
def call(sidecar: Calls, out: Output, method: str, params: str | None) -> None:
    """Call any method, and print its result as JSON.

    The params are JSON, or else are read from stdin. A session is named by its whole id, and is
    opened if the method needs that. `agent-sidecar schema --markdown` lists the methods.

    Example: agent-sidecar call turn/list '{"session": "second-try"}'
    """
    try:
        if method not in CALLS:
            raise wire.SidecarError(wire.ErrorKind.METHOD_NOT_FOUND, f"no method is {method!r}")
        result = _send(sidecar, from_wire(_read(params), declared := call_named(method)))
    except wire.SidecarError as error:
        if out.as_json:
            out.json({"error": error.to_wire()})
        raise
    out.json(converter.unstructure(result, declared.result_type))


def _read(params: str | None) -> Any:
    from_stdin = params == "-" or (params is None and not sys.stdin.isatty())
    text = sys.stdin.buffer.read() if from_stdin else params
    try:
        return json.loads(text) if text and text.strip() else {}
    except (ValueError, RecursionError) as error:
        message = f"the params are not JSON: {error}"
        raise wire.SidecarError(wire.ErrorKind.PARSE_ERROR, message) from None


def _send(sidecar: Calls, request: wire.Call[Any]) -> Any:
    try:
        return sidecar.call(request)
    except wire.SidecarError as error:
        session = getattr(request, "session", None)
        if error.kind is not wire.ErrorKind.SESSION_NOT_OPEN or session is None:
            raise
    if sidecar.call(wire.OpenSession(session=session, create=False)) is None:
        message = f"no session has the id {session!r}; session/open makes one"
        raise wire.SidecarError(wire.ErrorKind.SESSION_NOT_FOUND, message)
    return sidecar.call(request)
