"""Handlers for sandboxes. They wait for providers, so their queues are not the sessions'."""

from typing import Any

import attrs

import agent_sidecar_protocol as wire

from ...runs import sandboxing
from ...sessions.data_dir import new_id
from ..context import Context
from . import Queues, SideQueue, on_worker


def _queue(*names: str) -> SideQueue:
    return SideQueue(f"\0{names!r}")


def of_sandbox(params: Any) -> Queues:
    return _queue(params.provider, params.sandbox), []


def _of_run(params: wire.StartSandbox | wire.EndSandbox) -> Queues:
    others = [params.session]
    # To inherit changes nothing in the sandbox, so it need not wait for a command there.
    if isinstance(params, wire.StartSandbox) and params.source and params.mode != "inherit":
        others.append(_queue(params.provider, params.source))
    return _queue(params.session), others


def _alone(_: object) -> Queues:
    return _queue(new_id()), []


@on_worker(wire.StartSandbox, queues=_of_run)
def start(context: Context, params: wire.StartSandbox) -> wire.Sandbox:
    return sandboxing.start(context.storage, context.state.sandboxes, params)


@on_worker(wire.EndSandbox, queues=_of_run)
def end(context: Context, params: wire.EndSandbox) -> wire.EndedRun:
    return context.state.sandboxes.end(params.session)


@on_worker(wire.ListSandboxes, queues=_alone)
def list_sandboxes(context: Context, params: wire.ListSandboxes) -> wire.SandboxList:
    found = sandboxing.survey(context.storage, context.state.sandboxes, params.session)
    if params.snapshots:
        return attrs.evolve(found, snapshots=context.state.sandboxes.snapshots(params.session))
    return found


@on_worker(wire.ListSandboxActions, queues=_alone)
def list_actions(context: Context, _: wire.ListSandboxActions) -> list[wire.SandboxAction]:
    return context.state.sandboxes.unfinished()


@on_worker(wire.RetrySandboxAction, queues=_alone)
def retry(context: Context, params: wire.RetrySandboxAction) -> wire.SandboxAction:
    return context.state.sandboxes.retry(params.action, params.options)


@on_worker(wire.ExpireSandboxes, queues=_alone)
def expire(context: Context, _: wire.ExpireSandboxes) -> list[wire.SandboxAction]:
    return context.state.sandboxes.expire()


@on_worker(wire.CreateSandbox, queues=_alone)
def create(context: Context, params: wire.CreateSandbox) -> wire.Sandbox:
    return context.state.sandboxes.create(params.provider, params.options, folder=params.folder)


@on_worker(wire.RestoreSandbox, queues=_alone)
def restore(context: Context, params: wire.RestoreSandbox) -> wire.Sandbox:
    return context.state.sandboxes.create(params.provider, params.options, snapshot=params.snapshot)


@on_worker(wire.GetSandbox, queues=_alone)
def get(context: Context, params: wire.GetSandbox) -> wire.Sandbox:
    return context.state.sandboxes.get(params.provider, params.sandbox)


@on_worker(wire.DestroySandbox, queues=of_sandbox)
def destroy(context: Context, params: wire.DestroySandbox) -> wire.Sandbox:
    return context.state.sandboxes.destroy(params.provider, params.sandbox)


@on_worker(wire.PauseSandbox, queues=of_sandbox)
def pause(context: Context, params: wire.PauseSandbox) -> wire.Sandbox:
    return context.state.sandboxes.pause(params.provider, params.sandbox, params.ttl_seconds)


@on_worker(wire.ResumeSandbox, queues=of_sandbox)
def resume(context: Context, params: wire.ResumeSandbox) -> wire.Sandbox:
    return context.state.sandboxes.resume(params.provider, params.sandbox)


@on_worker(wire.ForkSandbox, queues=of_sandbox)
def fork(context: Context, params: wire.ForkSandbox) -> wire.Sandbox:
    return context.state.sandboxes.fork(params.provider, params.sandbox, params.options)


@on_worker(wire.SnapshotSandbox, queues=of_sandbox)
def snapshot(context: Context, params: wire.SnapshotSandbox) -> str:
    return context.state.sandboxes.snapshot(params.provider, params.sandbox)
