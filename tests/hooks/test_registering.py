"""`enable --mcp` adds the server to each agent's settings, and `disable` gives them back."""

import tomllib

import pytest

from agent_sidecar.hooks import mcp_settings
from agent_sidecar.hooks.places import TOOLS, ServerPlace

JSON = [
    " \n",
    "{ }",
    '\ufeff{\r\n\t// mine\r\n\t"theme": "dark"\r\n}',
    '{"mcpServers": { }, "mcp": { }}',
    '{\n  "mcpServers": {"x": {"command": "x"}},\n  "mcp": {"x": {"command": ["x"]}}\n}\n',
]
TOML = ["", "\n", 'model = "m"', '# mine\r\n[mcp_servers.x]\r\ncommand = "x"\r\n\r\n# end\r\n']
CASES = [(tool, text) for tool in TOOLS for text in [None, *(TOML if tool == "codex" else JSON)]]


def everything(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


def write(tool, text):
    (path := ServerPlace(tool).path).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(("tool", "text"), CASES)
def test_the_files_come_back_exactly(run, home, data_dir, tool, text):
    path = ServerPlace(tool).path if text is None else write(tool, text)
    before = everything(home)
    run("enable", tool, "--mcp")
    words = mcp_settings.command_in(path.read_bytes().decode(), tool)
    assert words[-3:] == ["mcp", "--data-dir", str(data_dir)]
    assert run("enable", tool, "--mcp").json["tools"][0]["changes"] == []
    run("enable", tool, "--mcp", "--data-dir", other := data_dir.parent / 'it\'s "é"')
    assert mcp_settings.command_in(path.read_bytes().decode(), tool)[-1] == str(other)
    run("disable")
    assert everything(home) == before


def test_the_server_can_go_and_the_hooks_stay(run, home):
    run("enable", *TOOLS)
    before = everything(home)
    run("enable", *TOOLS, "--mcp")
    run("disable", "--mcp")
    assert everything(home) == before
    run("enable", "codex", "--mcp", "--project", code=2)


def test_status_tells_of_the_server(run):
    def server():
        return run("status").json["tools"][TOOLS.index("pi")]["mcp"]

    path = ServerPlace("pi").path
    assert server() == {"registered": False, "file": str(path), "problems": []}
    run("enable", "pi", "--mcp")
    assert server() == {"registered": True, "file": str(path), "problems": []}
    assert "MCP server registered" in run("status", terminal=True).out
    write("pi", mcp_settings.add("{}", "pi", ["/gone/agent-sidecar", "mcp", "--data-dir", "/else"]))
    assert [one["kind"] for one in server()["problems"]] == ["missingProgram", "otherDataDir"]
    write("pi", '{"mcpServers": {"sidecar"')
    assert [one["kind"] for one in server()["problems"]] == ["unreadableSettings"]


def test_what_codex_writes_later_stays_unless_it_is_of_our_server(run):
    path = write("codex", 'model = "m"')
    run("enable", "codex", "--mcp")
    later = '\n[mcp_servers.sidecar.tools.history_read]\napproval_mode = "approve"\n'
    path.write_text(f"{path.read_text()}{later}# Mine\n[tui]\nanimations = false\n")
    run("disable", "codex")
    assert tomllib.loads(path.read_text()) == {"model": "m", "tui": {"animations": False}}
    assert "# Mine" in path.read_text()


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("claude-code", '{"mcpServers": {"sidecar": {"command": "/bin/other", "args": ["mcp"]}}}'),
        ("claude-code", '{"mcpServers": []}'),
        ("pi", "{"),
        ("codex", "model ="),
        ("codex", 'mcp_servers = { x = { command = "x" } }\n'),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(run, home, tool, text):
    path, before = write(tool, text), everything(home)
    assert "was left alone" in run("enable", tool, "--mcp", code=1).err
    assert path.read_text() == text
    run("disable", tool)
    assert everything(home) == before
