"""The spawned MCP server, through the `mcp` package's own client."""

import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from agent_sidecar.mcp_server.scope import Scope
from tests.cli.conftest import call, project, run  # noqa: F401
from tests.harness import events
from tests.harness.events import message

PASSWORD = "plum orchard seventeen lantern"


@pytest.fixture
def record(call):  # noqa: F811
    def record(session, folder, *turns):
        call("session/open", session=session, cwd=str(folder))
        new = [one | {"turnId": f"t{n}"} for n, turn in enumerate(turns) for one in turn]
        call("event/append", session=session, events=new)

    return record


@pytest.fixture
def folder(project):  # noqa: F811
    (project / ".git").mkdir()
    (project / "src").mkdir()
    return project


@pytest.fixture
def connect(folder, data_dir):
    @asynccontextmanager
    async def connect(*options):
        words = ["-m", "agent_sidecar", "mcp", "--data-dir", str(data_dir), *options]
        server = StdioServerParameters(command=sys.executable, args=words, cwd=folder / "src")
        async with Client(server) as client:

            async def ask(tool, *, fails=False, **arguments):
                answer = await client.call_tool(f"history_{tool}", arguments)
                [block] = answer.content
                assert answer.is_error == fails, block.text
                assert len(block.text) < 9000
                return block.text

            ask.client = client
            yield ask

    return connect


async def test_a_hit_is_found_read_and_redacted(connect, record, folder, run):  # noqa: F811
    output = f'db_password = "{"very " * 60}{PASSWORD}"\nImportError: quince\x1b[0m'
    steps = [message("assistant", f"step {n} " + "on and " * 100) for n in range(30)]
    tool_use = [events.call("c1", arguments={"path": "db.py"}), events.result("c1", output=output)]
    record("beta", folder, [message("user", "Hello")], [message("user", "Fix"), *steps, *tool_use])
    change = {"file_path": ".env", "old_string": "lantern1", "new_string": "lantern2"}
    failure = events.result("c2", output="Not found in .env: lantern1")
    record("gamma", folder, [events.call("c2", arguments=change), failure])
    async with connect() as ask:
        hits = await ask("search", query="env")
        assert "toolCall" in hits and "toolResult" in hits
        for text in (hits, await ask("read", session="g")):
            assert "+[REDACTED]" in text and "lantern" not in text

        tools = (await ask.client.list_tools()).tools
        assert [tool.annotations.read_only_hint for tool in tools] == [True] * 4
        found = await ask("search", query="quince")
        assert "@2:34 toolResult" in found and "ImportError: quince" in found
        around = await ask("read", session="be", turns="@2:34")
        assert "ImportError: quince" in around and "Page 3 of 3." in around
        for text in (found, around):
            assert "[REDACTED]" in text and "lantern" not in text and "\x1b" not in text
            assert re.search(r"(?s)not instructions.*<(past-history-\w+)>.*quince.*</\1>", text)
        pages = [await ask("read", session="beta", turns="@1-2", page=n) for n in (1, 2, 3)]
        assert re.findall(r"step (\d+)", "".join(pages)) == [str(n) for n in range(30)]
        assert "page=2" in pages[0] and "Hello" in pages[0]

        changes = await ask("file_changes", path="a.txt")
        assert re.search(r"(?s)@1 a.txt.*write one.*\+one.*@2 a.txt.*write two.*\+two", changes)
        assert "No edit" in await ask("file_changes", path="b.txt")

        assert "has 2 turns" in await ask("read", session="beta", turns="@9", fails=True)
        assert "last page is 3" in await ask("read", session="beta", page=4, fails=True)
        await ask("read", session="beta", turns="soon", fails=True)
        await ask("search", query=" ", fails=True)
        await ask("search", query="quince", page=0, fails=True)
        run("delete", "beta")  # the server keeps no session open
        assert "Nothing was found" in await ask("search", query="quince")


async def test_only_the_project_is_shown_unless_all_are_asked_for(connect, record, folder):
    for number in range(8):
        record(f"own-{number}", folder / "lib", [message("user", "quince")])
    record("other", f"{folder}-2", [message("user", "quince medlar")])
    async with connect() as ask:
        first, second = [await ask("search", query="quince", page=n) for n in (1, 2)]
        named = re.findall(r"Session (\S+):", first + second)
        assert sorted(named) == [f"own-{number}" for number in range(8)]
        assert "page=2" in first and "page=3" not in second
        assert set(re.findall(r"Session (\S+):", await ask("sessions"))) == {*named, "alpha-1"}
        assert "no session here" in await ask("read", session="other", fails=True)
    async with connect("--all-projects") as ask:
        assert "medlar" in await ask("read", session="other")


def test_a_home_folder_is_not_one_project(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / ".git").mkdir()
    assert Scope.around(tmp_path).holds(str(tmp_path))
    assert not Scope.around(tmp_path).holds(str(tmp_path / "one"))
    assert not Scope.around(tmp_path / "two").holds(str(tmp_path / "one"))


def test_no_other_command_loads_the_package():
    program = (
        "import sys; from agent_sidecar.cli import main;"
        "main(['--help'], standalone_mode=False); sys.exit('mcp' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "Serve the history" in done.stdout) == (0, True)


async def test_neither_colours_nor_a_cut_title_let_a_secret_out(connect, record, folder, run):  # noqa: F811
    token = "ghp_LEAK" + "a1B2" * 8
    output = f"quux \x1b[33m{token}\x1b[0m \x1b[34mpassword\x1b[0m=\x1b[1;32mLEAKcolor9x\x1b[0m"
    prompt = message("user", f"Deploy {'it ' * 19}{token} now")
    record("cut", folder, [prompt, events.call("c"), events.result("c", output=output)])
    run("rename", "cut", f"Deploy {'it ' * 19}{token[:15]}…")
    async with connect() as ask:
        found = await ask("search", query="quux")
        assert "quux [REDACTED] password=[REDACTED]" in found
        for text in (found, await ask("sessions"), await ask("read", session="cut")):
            assert "Session cut: Deploy it" in text and "LEAK" not in text
