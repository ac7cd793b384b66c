"""Handlers for restoring. Those that read a whole family come after all that was sent before."""

import agent_sidecar_protocol as wire

from ...sessions import restore, restore_plan
from ...sessions.restore_plan import Options
from ..context import Context
from . import after_everything, on_worker


@on_worker(wire.ListInterrupted)
def list_interrupted(context: Context, params: wire.ListInterrupted) -> list[wire.SessionInfo]:
    return restore_plan.interrupted(context.host, params.cwd)


@on_worker(wire.GetRestorePlan, queues=after_everything)
def get_restore_plan(context: Context, params: wire.GetRestorePlan) -> wire.RestorePlan:
    options = Options(params.background_jobs, params.force)
    return restore_plan.plan(context.host, params.session, options)


@on_worker(wire.ClaimRestore, queues=after_everything)
def claim_restore(context: Context, params: wire.ClaimRestore) -> wire.RestorePlan:
    options = Options(params.background_jobs, params.force)
    return restore.claim(context.host, params.session, params.claim_id, options)


@on_worker(wire.ClaimTurn)
def claim_turn(context: Context, params: wire.ClaimTurn) -> wire.RestoreEntry:
    return restore.claim_turn(
        context.host,
        params.session,
        params.claim_id,
        params.last_sequence,
        Options(force=params.force),
    )


@on_worker(wire.DeliverOutcome, queues=after_everything)
def deliver_outcome(context: Context, params: wire.DeliverOutcome) -> wire.Delivered:
    return restore.deliver(context.host, params)
