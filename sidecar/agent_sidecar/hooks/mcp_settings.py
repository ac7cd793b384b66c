"""Our MCP server in the text of an agent's settings: JSON for most, and TOML for Codex.

Each function raises ValueError for a text that it cannot parse or safely change.
"""

import json
import re
import tomllib
from typing import Any

from . import jsonc
from .entry import is_ours

NAME = "sidecar"

_OTHER_FIELDS: dict[str, dict[str, Any]] = {
    "claude-code": {"type": "stdio"},
    "copilot": {"type": "local", "tools": ["*"]},
    "opencode": {"type": "local"},
    "pi": {"exposure": "direct"},  # or only its scripts see the tools
}
_KEYS = {"codex": "mcp_servers", "opencode": "mcp"}
# One of our tables, with the line break before it. It ends before any comments that end it.
_TOML_TABLE = re.compile(
    rf"(?:\r?\n|\A)\[mcp_servers\.{NAME}[].].*\n?(?:(?:[ \t]*(?:#.*|\r)?\n)*[ \t]*[^\s#\[].*\n?)*"
)


def command_in(text: str, tool: str) -> list[str] | None:
    """What the server of our name runs, if that is this program."""
    match _servers(_parse(text, tool), tool).get(NAME):
        case {"command": str(program), "args": list(arguments)}:
            words = [program, *arguments]
        case {"command": list(words)}:
            pass
        case _:
            return None
    if "mcp" not in words or not all(isinstance(word, str) for word in words):
        return None
    return words if is_ours(words[: words.index("mcp")]) else None


def add(text: str, tool: str, words: list[str]) -> str:
    """An entry that is there keeps whatever else the user has set in it."""
    settings, key = _parse(text, tool), _key(tool)
    is_there = NAME in _servers(settings, tool)
    if (current := command_in(text, tool)) == words:
        return text
    if is_there and current is None:
        raise ValueError(f'it has another MCP server named "{NAME}"')
    fields: dict[str, Any] = {"command": words[0], "args": words[1:]}
    if tool == "codex":
        return _with_table(text, fields, is_there)
    if tool == "opencode":
        fields = {"command": words}
    if is_there:
        for name, value in fields.items():
            text = jsonc.replace(text, (key, NAME, name), json.dumps(value))
        return text
    if key not in settings:
        text = jsonc.append(text, (), {}, key)
    return jsonc.append(text, (key,), _OTHER_FIELDS.get(tool, {}) | fields, NAME)


def empty_parts(text: str, tool: str) -> dict[str, str]:
    """The empty objects that `add` may fill, as they are written, for `remove`."""
    if tool == "codex":
        return {}
    places = [(), (_key(tool),)] if _key(tool) in _parse(text, tool) else [()]
    written = {"".join(where): jsonc.source(text, where) for where in places}
    return {name: source for name, source in written.items() if jsonc.is_blank(source)}


def remove(text: str, tool: str, were_empty: dict[str, str]) -> str:
    """What this empties goes too, unless it was there before."""
    if tool == "codex":
        return _checked(text, _TOML_TABLE.sub(lambda found: _joint(text, found), text), None)
    key = _key(tool)
    text = jsonc.remove(text, (key, NAME))
    if jsonc.is_blank(jsonc.source(text, (key,))):
        if key in were_empty:
            return jsonc.replace(text, (key,), were_empty[key])
        text = jsonc.remove(text, (key,))
    if jsonc.is_blank(jsonc.source(text, ())):
        return jsonc.replace(text, (), were_empty.get("", "{}"))
    return text


def _with_table(text: str, fields: dict[str, Any], is_there: bool) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    # JSON's strings and lists of strings are TOML's too.
    lines = {
        name: f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()
    }
    if not is_there:
        table = newline.join([f"[mcp_servers.{NAME}]", *lines.values(), ""])
        return _checked(text, text + newline + table if text else table, fields)

    def renewed(table: re.Match[str]) -> str:
        return re.sub(r"(?m)^(command|args) *=[^\r\n]*", lambda line: lines[line[1]], table[0])

    entry = _servers(_parse(text, "codex"), "codex")[NAME] | fields
    return _checked(text, _TOML_TABLE.sub(renewed, text), entry)


def _joint(text: str, table: re.Match[str]) -> str:
    """The line break that must stay, lest the lines before and after a table become one."""
    before, after = text[: table.start()], text[table.end() :]
    if before and not before.endswith("\n") and after and not after.startswith(("\r", "\n")):
        return "\r\n" if "\r\n" in text else "\n"
    return ""


def _checked(before: str, after: str, entry: dict[str, Any] | None) -> str:
    """TOML can say one thing in many ways, so the parser confirms that only our entry changed."""
    old = _parse(before, "codex")
    _split_off(old)
    try:
        new = _parse(after, "codex")
        is_right = _split_off(new) == entry and new == old
    except ValueError:
        is_right = False
    if not is_right:
        raise ValueError("its mcp_servers are written in a form that only `codex mcp` can change")
    return after


def _split_off(settings: dict[str, Any]) -> Any:
    return settings.setdefault(_key("codex"), {}).pop(NAME, None)


def _parse(text: str, tool: str) -> dict[str, Any]:
    settings = tomllib.loads(text.removeprefix("\ufeff")) if tool == "codex" else jsonc.parse(text)
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def _servers(settings: dict[str, Any], tool: str) -> dict[str, Any]:
    if not isinstance(servers := settings.get(_key(tool), {}), dict):
        raise ValueError(f'its "{_key(tool)}" is not an object')
    return servers


def _key(tool: str) -> str:
    return _KEYS.get(tool, "mcpServers")
