"""The real agents: where each comes from, and what makes it use the mock model and nothing else."""

import json
from typing import NamedTuple

from tests.agents.mock_model import ADDRESS


class Program(NamedTuple):
    tool: str
    package: str
    version: str
    executable: str
    """A pattern for its path below `node_modules`."""
    model: str
    arguments: list[str]
    """What precedes a prompt. `going_on` is added for each turn but the first."""
    going_on: list[str]
    environment: dict[str, str]
    settings: dict[str, str]
    """Files, by their paths below the home folder."""
    prompt_flag: tuple[str, ...] = ("-p",)


def _codex(model):
    settings = f"""
model = "{model}"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false }}

[model_providers.mock]
name = "mock"
base_url = "{ADDRESS}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
    return Program(
        tool="codex",
        package="@openai/codex",
        version="0.177.3",
        executable="@openai/codex-linux-*/vendor/*/bin/codex",
        model=model,
        arguments=["exec", "--sandbox", "danger-full-access"],
        going_on=["resume", "--last"],
        prompt_flag=(),
        environment={"MOCK_KEY": "dummy"},
        settings={".codex/config.toml": settings},
    )


_CLAUDE_CODE = Program(
    tool="claude-code",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    executable="@anthropic-ai/claude-code-linux-*/claude",
    model="claude-sonnet-4-5",
    arguments=["--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    going_on=["--continue"],
    environment={
        "ANTHROPIC_BASE_URL": ADDRESS,
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_MODEL": "claude-sonnet-4-5",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    settings={},
)

_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_GEMINI = Program(
    tool="gemini",
    package="@google/gemini-cli",
    version="0.72.0",
    executable=".bin/gemini",
    model="gemini-2.5-pro",
    arguments=["--yolo"],
    going_on=["--resume", "latest"],
    environment={
        "GOOGLE_GEMINI_BASE_URL": ADDRESS,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_MODEL": "gemini-2.5-pro",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    },
    settings={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
)

_OPENCODE_PROVIDER = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "dummy"},
    "models": {"scripted": {}},
}
_OPENCODE_SETTINGS = {
    "model": "mock/scripted",
    "share": "disabled",
    "autoupdate": False,
    "enabled_providers": ["mock"],
    "provider": {"mock": _OPENCODE_PROVIDER},
}
_OPENCODE = Program(
    tool="opencode",
    package="opencode-ai",
    version="1.19.5",
    executable="opencode-linux-*/bin/opencode",
    model="scripted",
    arguments=["run"],
    going_on=["--continue"],
    prompt_flag=(),
    environment={
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "npm_config_offline": "true",
    },
    settings={".config/opencode/opencode.json": json.dumps(_OPENCODE_SETTINGS)},
)

_PI_PROVIDER = {
    "baseUrl": f"{ADDRESS}/v1",
    "api": "openai-completions",
    "apiKey": "dummy",
    "models": [{"id": "scripted"}],
}
_PI = Program(
    tool="pi",
    package="@earendil-works/pi-coding-agent",
    version="1.10.0",
    executable=".bin/pi",
    model="scripted",
    arguments=["--provider", "mock", "--model", "scripted"],
    going_on=["--continue"],
    environment={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
    settings={".pi/agent/models.json": json.dumps({"providers": {"mock": _PI_PROVIDER}})},
)

_COPILOT = Program(
    tool="copilot",
    package="@github/copilot",
    version="1.0.102",
    executable="@github/copilot-linux-*/copilot",
    model="scripted",
    arguments=["--allow-all-tools"],
    going_on=["--continue"],
    environment={
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{ADDRESS}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "scripted",
    },
    settings={},
)

PROGRAMS = {
    "claude-code": _CLAUDE_CODE,
    "codex": _codex("gpt-5.5"),
    "codex-scripting": _codex("gpt-6.2-sol"),  # this model calls its tools from JavaScript
    "gemini": _GEMINI,
    "opencode": _OPENCODE,
    "pi": _PI,
    "copilot": _COPILOT,
}
