"""What a host and the sidecar tell each other in `initialize`."""

from pathlib import Path
from typing import Any

import attrs
from lsprotocol import types

from agent_sidecar_protocol import PROTOCOL_VERSION
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.table import Count

from .. import __version__
from ..engine.front_door import AsksHost, HostHooks


@attrs.frozen
class _Options:
    data_dir: str | None = None
    well_formed_text: bool = False
    will_delete_timeout_ms: Count = 10_000
    sandbox_providers: list[Any] = attrs.Factory(list)
    """Checked where they are used, so that other hosts never load the sandbox types."""


@attrs.frozen
class _AgentSessions:
    will_delete: bool = False


@attrs.frozen
class _Experimental:
    agent_sessions: _AgentSessions = _AgentSessions()


@attrs.frozen
class _Capabilities:
    experimental: _Experimental = _Experimental()


@attrs.frozen
class InitializeParams:
    """The part of LSP's `InitializeParams` that matters here. An editor's other fields may vary."""

    process_id: int | None = None
    client_info: types.ClientInfo | None = None
    capabilities: _Capabilities = _Capabilities()
    initialization_options: _Options = _Options()

    @property
    def host_name(self) -> str | None:
        return self.client_info.name if self.client_info else None

    def hooks(self, requests: AsksHost) -> HostHooks:
        options = self.initialization_options
        will_delete = self.capabilities.experimental.agent_sessions.will_delete
        seconds = options.will_delete_timeout_ms / 1000 if will_delete else None
        return HostHooks(requests, seconds, options.sandbox_providers)


def initialize_result(content_folder: Path) -> types.InitializeResult:
    agent_sessions = {
        "protocolVersion": PROTOCOL_VERSION,
        "methods": list(CALLS),
        "contentFolder": str(content_folder),
    }
    return types.InitializeResult(
        capabilities=types.ServerCapabilities(experimental={"agentSessions": agent_sessions}),
        server_info=types.ServerInfo(name="agent-sidecar", version=__version__),
    )
