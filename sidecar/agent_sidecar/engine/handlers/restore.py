"""Handlers for restoring. Those that read a whole family come after all that was sent before."""

import agent_sidecar_protocol as wire

from ...runs import restore, restore_plan
from ...runs.restore_plan import RestoreOptions
from ..context import Context
from . import after_everything, on_worker


@on_worker(wire.ListInterrupted)
def list_interrupted(context: Context, params: wire.ListInterrupted) -> list[wire.SessionInfo]:
    return restore_plan.interrupted(context.storage, params.cwd)


@on_worker(wire.GetRestorePlan, queues=after_everything)
def get_restore_plan(context: Context, params: wire.GetRestorePlan) -> wire.RestorePlan:
    options = RestoreOptions(params.background_jobs, params.force)
    return restore_plan.plan(context.storage, params.session, options)


@on_worker(wire.ClaimRestore, queues=after_everything)
def claim_restore(context: Context, params: wire.ClaimRestore) -> wire.RestorePlan:
    options = RestoreOptions(params.background_jobs, params.force)
    return restore.claim(context.storage, params.session, params.claim_id, options)


@on_worker(wire.ClaimTurn)
def claim_turn(context: Context, params: wire.ClaimTurn) -> wire.RestoreEntry:
    return restore.claim_turn(
        context.storage,
        params.session,
        params.claim_id,
        params.last_sequence,
        RestoreOptions(force=params.force),
    )


@on_worker(wire.DeliverOutcome, queues=after_everything)
def deliver_outcome(context: Context, params: wire.DeliverOutcome) -> wire.Delivered:
    return restore.deliver(context.storage, params)
