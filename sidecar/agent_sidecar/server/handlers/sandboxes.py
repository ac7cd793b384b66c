"""Handlers for sandboxes. They wait for providers, so each is in a queue aside from sessions."""

from typing import Any

import agent_sidecar_protocol as wire

from ...sandboxes.provider import Files
from ...sessions import sandboxing
from ...sessions.data_dir import new_id
from ..context import Context
from . import Aside, Queues, on_worker


def _queue(*names: str) -> Aside:
    return Aside(f"\0{names!r}")


def _of_sandbox(params: Any) -> Queues:
    return _queue(params.provider, params.sandbox), []


def _of_run(params: wire.StartSandbox | wire.EndSandbox) -> Queues:
    others = [params.session]
    # To inherit changes nothing in the sandbox, so it need not wait for a command there.
    if isinstance(params, wire.StartSandbox) and params.source and params.mode != "inherit":
        others.append(_queue(params.provider, params.source))
    return _queue(params.session), others


def _alone(_: object) -> Queues:
    return _queue(new_id()), []


def _files(context: Context, params: Any) -> Files:
    return context.host.sandboxes.running(params.provider, params.sandbox).files(params.sandbox)


@on_worker(wire.StartSandbox, queues=_of_run)
def start(context: Context, params: wire.StartSandbox) -> wire.Sandbox:
    return sandboxing.start(context.host, params)


@on_worker(wire.EndSandbox, queues=_of_run)
def end(context: Context, params: wire.EndSandbox) -> wire.EndedRun:
    return context.host.sandboxes.end(params.session)


@on_worker(wire.ListSandboxes, queues=_alone)
def list_sandboxes(context: Context, params: wire.ListSandboxes) -> wire.SandboxList:
    return sandboxing.survey(context.host, params.session)


@on_worker(wire.ListSandboxActions, queues=_alone)
def list_actions(context: Context, _: wire.ListSandboxActions) -> list[wire.SandboxAction]:
    return context.host.sandboxes.unfinished()


@on_worker(wire.RetrySandboxAction, queues=_alone)
def retry(context: Context, params: wire.RetrySandboxAction) -> wire.SandboxAction:
    return context.host.sandboxes.retry(params.action)


@on_worker(wire.ExpireSandboxes, queues=_alone)
def expire(context: Context, _: wire.ExpireSandboxes) -> list[wire.SandboxAction]:
    return context.host.sandboxes.expire()


@on_worker(wire.CreateSandbox, queues=_alone)
def create(context: Context, params: wire.CreateSandbox) -> wire.Sandbox:
    return context.host.sandboxes.create(params.provider, folder=params.folder)


@on_worker(wire.RestoreSandbox, queues=_alone)
def restore(context: Context, params: wire.RestoreSandbox) -> wire.Sandbox:
    return context.host.sandboxes.create(params.provider, snapshot=params.snapshot)


@on_worker(wire.GetSandbox, queues=_alone)
def get(context: Context, params: wire.GetSandbox) -> wire.Sandbox:
    return context.host.sandboxes.get(params.provider, params.sandbox)


@on_worker(wire.RunCommand, queues=_of_sandbox)
def run(context: Context, params: wire.RunCommand) -> wire.CommandResult:
    if not params.command:
        raise wire.SidecarError(wire.ErrorKind.INVALID_PARAMS, "params.command: name a program")
    provider = context.host.sandboxes.running(params.provider, params.sandbox, "exec")
    return provider.run(params, context)


@on_worker(wire.DestroySandbox, queues=_of_sandbox)
def destroy(context: Context, params: wire.DestroySandbox) -> wire.Sandbox:
    return context.host.sandboxes.destroy(params.provider, params.sandbox)


@on_worker(wire.PauseSandbox, queues=_of_sandbox)
def pause(context: Context, params: wire.PauseSandbox) -> wire.Sandbox:
    return context.host.sandboxes.pause(params.provider, params.sandbox, params.ttl_seconds)


@on_worker(wire.ResumeSandbox, queues=_of_sandbox)
def resume(context: Context, params: wire.ResumeSandbox) -> wire.Sandbox:
    return context.host.sandboxes.resume(params.provider, params.sandbox)


@on_worker(wire.ForkSandbox, queues=_of_sandbox)
def fork(context: Context, params: wire.ForkSandbox) -> wire.Sandbox:
    return context.host.sandboxes.fork(params.provider, params.sandbox)


@on_worker(wire.SnapshotSandbox, queues=_of_sandbox)
def snapshot(context: Context, params: wire.SnapshotSandbox) -> str:
    return context.host.sandboxes.snapshot(params.provider, params.sandbox)


@on_worker(wire.ReadSandboxFile, queues=_of_sandbox)
def read_file(context: Context, params: wire.ReadSandboxFile) -> bytes:
    return _files(context, params).read_file(params.path)


@on_worker(wire.WriteSandboxFile, queues=_of_sandbox)
def write_file(context: Context, params: wire.WriteSandboxFile) -> None:
    _files(context, params).write_file(params.path, params.content)


@on_worker(wire.AppendSandboxFile, queues=_of_sandbox)
def append_file(context: Context, params: wire.AppendSandboxFile) -> None:
    _files(context, params).append_file(params.path, params.content)


@on_worker(wire.StatSandboxFile, queues=_of_sandbox)
def stat(context: Context, params: wire.StatSandboxFile) -> wire.SandboxEntry:
    return _files(context, params).stat(params.path)


@on_worker(wire.ListSandboxFolder, queues=_of_sandbox)
def list_folder(context: Context, params: wire.ListSandboxFolder) -> list[wire.SandboxEntry]:
    return _files(context, params).list_folder(params.path)


@on_worker(wire.MakeSandboxFolder, queues=_of_sandbox)
def make_folder(context: Context, params: wire.MakeSandboxFolder) -> None:
    _files(context, params).make_folder(params.path)


@on_worker(wire.RemoveSandboxFile, queues=_of_sandbox)
def remove(context: Context, params: wire.RemoveSandboxFile) -> None:
    _files(context, params).remove(params.path, params.recursive)


@on_worker(wire.CopySandboxFile, queues=_of_sandbox)
def copy(context: Context, params: wire.CopySandboxFile) -> None:
    _files(context, params).copy(params.path, params.target)


@on_worker(wire.MoveSandboxFile, queues=_of_sandbox)
def move(context: Context, params: wire.MoveSandboxFile) -> None:
    _files(context, params).move(params.path, params.target)


@on_worker(wire.ReadSandboxLink, queues=_of_sandbox)
def read_link(context: Context, params: wire.ReadSandboxLink) -> str:
    return _files(context, params).read_link(params.path)
