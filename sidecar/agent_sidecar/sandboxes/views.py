"""The records as a host sees them."""

import json

from agent_sidecar_protocol import EndedRun, Sandbox, SandboxAction, SandboxBinding, SandboxSnapshot

from ..store.sandboxes import Action, Box, Records, Run, Snapshot
from ..support import clock


def sandbox(records: Records, box: Box, *, with_state: bool = True) -> Sandbox:
    assert box.id is not None
    runs = records.all(Run, box=box.key, is_open=True)
    return Sandbox(
        provider=box.provider,
        sandbox=box.id,
        state=box.state,
        owner=next((run.session for run in runs if run.owns), None),
        policy=box.policy,
        source=None if box.source is None else records.get(Box, box.source).id,
        folder=box.folder,
        ttl_seconds=box.ttl_seconds,
        expires_at=box.expires_at and clock.milliseconds(box.expires_at),
        provider_state=json.loads(box.provider_state or "null") if with_state else None,
    )


def snapshot(records: Records, row: Snapshot) -> SandboxSnapshot:
    box = records.get(Box, row.box)
    assert box.id is not None
    return SandboxSnapshot(
        provider=box.provider,
        snapshot=row.id,
        sandbox=box.id,
        created_at=clock.milliseconds(row.created_at),
    )


def action(records: Records, row: Action) -> SandboxAction:
    box = records.get(Box, row.box)
    return SandboxAction(
        action=row.id,
        verb=row.verb,
        provider=box.provider,
        sandbox=box.id,
        status=row.status,
        error=row.error,
    )


def binding(records: Records, run: Run) -> SandboxBinding:
    if run.box is None:
        return SandboxBinding(session=run.session)
    box = records.get(Box, run.box)
    return SandboxBinding(
        session=run.session, provider=box.provider, sandbox=box.id, mode=run.mode, owned=run.owns
    )


def ended(records: Records, run: Run) -> EndedRun:
    bound = binding(records, run)
    actions = [action(records, row) for row in records.all(Action, ending=run.key)]
    return EndedRun(
        session=run.session, provider=bound.provider, sandbox=bound.sandbox, actions=actions
    )
