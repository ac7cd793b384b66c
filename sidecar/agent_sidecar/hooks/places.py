"""Where each agent looks for hooks: the user's own, and a project's. Also for MCP servers."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ..formats.homes import home_of


class _Agent(NamedTuple):
    program: str
    file: str
    """Below its settings folder."""
    project_file: str


_AGENTS = {
    "claude-code": _Agent("claude", "settings.json", ".claude/settings.local.json"),
    "codex": _Agent("codex", "hooks.json", ".codex/hooks.json"),
    "gemini": _Agent("gemini", "settings.json", ".gemini/settings.json"),
    "opencode": _Agent(
        "opencode", "plugins/agent-sidecar.js", ".opencode/plugins/agent-sidecar.js"
    ),
    "pi": _Agent("pi", "extensions/agent-sidecar.js", ".pi/extensions/agent-sidecar.js"),
    "copilot": _Agent("copilot", "hooks/agent-sidecar.json", ".github/hooks/agent-sidecar.json"),
}
TOOLS = tuple(_AGENTS)
_SERVER_FILES = {
    "claude-code": ".claude.json",
    "codex": "config.toml",
    "gemini": "settings.json",
    "opencode": "opencode.json",
    "pi": "mcp.json",
    "copilot": "mcp-config.json",
}


class Place(NamedTuple):
    """An agent's hooks for one project, or with no project for the user."""

    tool: str
    project: Path | None = None

    @property
    def path(self) -> Path:
        agent = _AGENTS[self.tool]
        if self.project:
            return self.project / agent.project_file
        return settings_folder(self.tool) / agent.file

    @property
    def is_plugin(self) -> bool:
        return self.path.suffix == ".js"

    @property
    def is_home(self) -> bool:
        """Whether the project's file is really among the user's own settings."""
        own = os.path.realpath(settings_folder(self.tool))
        return self.project is not None and (
            self.project == Path.home().resolve() or os.path.realpath(self.path.parent) == own
        )


class ServerPlace(NamedTuple):
    """The user's list of MCP servers for an agent."""

    tool: str

    @property
    def path(self) -> Path:
        is_in_home = self.tool == "claude-code" and not os.environ.get("CLAUDE_CONFIG_DIR")
        folder = Path.home() if is_in_home else settings_folder(self.tool)
        return folder / _SERVER_FILES[self.tool]


def settings_folder(tool: str) -> Path:
    if tool == "opencode":
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / tool
    return home_of(tool)


def is_found(tool: str) -> bool:
    """An editor may bring an agent that is not on PATH, so its folder counts too."""
    folders = settings_folder(tool), home_of(tool)
    return any(map(os.path.isdir, folders)) or shutil.which(_AGENTS[tool].program) is not None
