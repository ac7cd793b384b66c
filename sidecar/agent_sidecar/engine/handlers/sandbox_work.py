"""Handlers for files and commands in a sandbox."""

from typing import Any

import agent_sidecar_protocol as wire

from ...sandboxes.provider import Files
from ..context import Context
from . import on_worker
from .sandboxes import of_sandbox


def _files(context: Context, params: Any) -> Files:
    return context.state.sandboxes.running(params.provider, params.sandbox).files(params.sandbox)


@on_worker(wire.RunCommand, queues=of_sandbox)
def run(context: Context, params: wire.RunCommand) -> wire.CommandResult:
    if not params.command:
        raise wire.SidecarError(wire.ErrorKind.INVALID_PARAMS, "params.command: name a program")
    provider = context.state.sandboxes.running(params.provider, params.sandbox, "exec")
    return provider.run(params, context)


@on_worker(wire.ReadSandboxFile, queues=of_sandbox)
def read_file(context: Context, params: wire.ReadSandboxFile) -> bytes:
    return _files(context, params).read_file(params.path)


@on_worker(wire.WriteSandboxFile, queues=of_sandbox)
def write_file(context: Context, params: wire.WriteSandboxFile) -> None:
    _files(context, params).write_file(params.path, params.content)


@on_worker(wire.AppendSandboxFile, queues=of_sandbox)
def append_file(context: Context, params: wire.AppendSandboxFile) -> None:
    _files(context, params).append_file(params.path, params.content)


@on_worker(wire.StatSandboxFile, queues=of_sandbox)
def stat(context: Context, params: wire.StatSandboxFile) -> wire.SandboxEntry:
    return _files(context, params).stat(params.path)


@on_worker(wire.ListSandboxFolder, queues=of_sandbox)
def list_folder(context: Context, params: wire.ListSandboxFolder) -> list[wire.SandboxEntry]:
    return _files(context, params).list_folder(params.path)


@on_worker(wire.MakeSandboxFolder, queues=of_sandbox)
def make_folder(context: Context, params: wire.MakeSandboxFolder) -> None:
    _files(context, params).make_folder(params.path)


@on_worker(wire.RemoveSandboxFile, queues=of_sandbox)
def remove(context: Context, params: wire.RemoveSandboxFile) -> None:
    try:
        _files(context, params).remove(params.path, params.recursive)
    except wire.SidecarError as error:
        if not (params.force and error.kind is wire.ErrorKind.FILE_NOT_FOUND):
            raise


@on_worker(wire.CopySandboxFile, queues=of_sandbox)
def copy(context: Context, params: wire.CopySandboxFile) -> None:
    _files(context, params).copy(params.path, params.target)


@on_worker(wire.MoveSandboxFile, queues=of_sandbox)
def move(context: Context, params: wire.MoveSandboxFile) -> None:
    _files(context, params).move(params.path, params.target)


@on_worker(wire.ReadSandboxLink, queues=of_sandbox)
def read_link(context: Context, params: wire.ReadSandboxLink) -> str:
    return _files(context, params).read_link(params.path)
