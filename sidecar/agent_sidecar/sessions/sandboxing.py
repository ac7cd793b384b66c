"""What the sandbox lifecycle needs to know of sessions: whose child one is, and who runs it."""

from agent_sidecar_protocol import Sandbox, SandboxList, SidecarError, StartSandbox

from ..store.failures import explained
from .host import Host


def start(host: Host, request: StartSandbox) -> Sandbox:
    with host.data_dir.reading(request.session) as (_, session):
        parent = session.parent if session.kind == "child" else None
    return host.sandboxes.start(request, parent)


def survey(host: Host, session: str | None) -> SandboxList:
    def is_orphan(session: str, process: str) -> bool:
        living = host.data_dir.presence.live_tokens()
        if process in living:
            return not host.data_dir.exists(session)
        try:
            with explained(), host.data_dir.reading(session) as (_, found):
                return found.owner not in living  # whoever restored it has taken over its run
        except SidecarError:
            return True

    return host.sandboxes.survey(session, is_orphan)
