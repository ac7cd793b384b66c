"""The commands that scripts run many times load little, and print what the wire would."""

import json
import subprocess
import sys

import pytest

PROGRAM = (
    "import atexit, sys; from agent_sidecar.__main__ import main;"
    "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
)
LIBRARIES = {"asyncio", "lsprotocol", "mcp", "psutil", "pydantic", "pygls", "rich", "subprocess"}
LIBRARIES |= {"filelock", "markdown_it", "yaml"}
FEATURES = ("formats", "rewind", "sandboxes", "snapshots", "workspace", "sessions.deletion")
HEAVY = LIBRARIES | {f"agent_sidecar.{feature}" for feature in FEATURES}
NOT_FOR_READING = {"cattrs", "hashlib", "msgspec", "shutil"}
FOR_LOCKS = {"filelock", "hashlib"} if sys.platform == "win32" else set()


@pytest.mark.parametrize(
    ("words", "answer", "unwanted", "declarations"),
    [
        (["list"], "Count up", HEAVY | NOT_FOR_READING, {"sessions", "events"}),
        (["search", "two"], "write two", HEAVY | NOT_FOR_READING, {"search", "events"}),
        (["call", "turn/list", '{"session": "alpha-1"}'], "second", HEAVY, {"turns", "opening"}),
    ],
)
def test_a_command_in_a_pipe_loads_only_what_it_uses(
    project, data_dir, words, answer, unwanted, declarations
):
    command = [sys.executable, "-c", PROGRAM, *words, "--data-dir", data_dir]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert answer in done.stdout
    modules = set(done.stderr.split())
    assert modules & unwanted <= FOR_LOCKS
    prefix = "agent_sidecar_protocol.methods."
    assert {one.removeprefix(prefix) for one in modules if one.startswith(prefix)} <= declarations


def test_list_and_search_print_their_records_as_the_converter_does(run, call, project):
    assert run("list").json["sessions"] == call("session/list")["sessions"]
    for query in ("count", "two"):  # a title's hit leaves out members that a message's has
        printed = run("search", query).json
        assert json.dumps(printed) == json.dumps(call("session/search", query=query))
