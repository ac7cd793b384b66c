"""What the sandbox lifecycle needs to know of sessions: whose child one is, and who runs it."""

from agent_sidecar_protocol import Sandbox, SandboxList, SidecarError, StartSandbox

from ..sandboxes.lifecycle import Sandboxes
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors


def start(storage: Storage, sandboxes: Sandboxes, request: StartSandbox) -> Sandbox:
    with storage.data_dir.reading(request.session) as (_, session):
        parent = session.parent if session.kind == "child" else None
    return sandboxes.start(request, parent)


def survey(storage: Storage, sandboxes: Sandboxes, session: str | None) -> SandboxList:
    def is_orphan(session: str, process: str) -> bool:
        living = storage.data_dir.presence.live_tokens()
        if process in living:
            return not storage.data_dir.exists(session)
        try:
            with as_sidecar_errors(), storage.data_dir.reading(session) as (_, found):
                return found.owner not in living  # whoever restored it has taken over its run
        except SidecarError:
            return True

    return sandboxes.survey(session, is_orphan)
