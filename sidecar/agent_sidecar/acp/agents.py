"""Which agent is behind the proxy, and what its sessions are called in the store."""

import re
from typing import NamedTuple

from agent_sidecar_protocol.framing import well_formed

from ..sessions.storage import Storage
from ..store.bookmarks import session_of

_TOOLS = {
    "claude-agent-acp": "claude-code",
    "codex-acp": "codex",
    "copilot": "copilot",
    "gemini-cli": "gemini",
    "opencode": "opencode",
    "pi-acp": "pi",
}
"""The agents whose own transcripts we read. Each names its transcript by its ACP session's id."""
_ANY_OTHER = "acp"


class Agent(NamedTuple):
    name: str = ""

    @classmethod
    def named(cls, name: str) -> "Agent":
        """From the name in its answer to `initialize`, which may be that of an npm package."""
        return cls("-".join(re.findall("[a-z0-9]+", name.rpartition("/")[2].lower())))

    @property
    def tool(self) -> str:
        return _TOOLS.get(self.name, _ANY_OTHER)

    def name_for(self, storage: Storage, session_id: str, is_new: bool) -> str:
        """An agent that we do not know may number its sessions from 1 each time it starts."""
        session_id = well_formed(session_id)
        if self.tool != _ANY_OTHER:
            return session_id
        first = f"{session_id}.{self.name}" if self.name else session_id
        names = [first]
        while storage.data_dir.exists(session_of(self.tool, names[-1])):
            names.append(f"{first}.{len(names) + 1}")
        return names[-1] if is_new or len(names) == 1 else names[-2]
