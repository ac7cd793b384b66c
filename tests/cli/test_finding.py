"""`search` and `list` take the same filters, and a hit leads to its turn."""

import json

import pytest


@pytest.fixture
def sessions(run, project, tmp_path):
    """`alpha-1`, and a session of Claude Code from 2020 in the folder `Shop`."""
    use = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "write report"}}
    output = {"type": "tool_result", "tool_use_id": "c", "content": "cannot write: KeyError"}
    said = [("user", "Run it"), ("assistant", [use]), ("user", [output])]
    common = {"sessionId": "old", "cwd": "C:\\src\\Shop", "timestamp": "2020-05-05T10:00:00Z"}
    records = (
        common | {"type": role, "uuid": str(n), "message": {"role": role, "content": content}}
        for n, (role, content) in enumerate(said)
    )
    (path := tmp_path / "old.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    run("import", path)


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("--tool", "Claude-Code", "old.claude-code"),
        ("--project", "shop", "old.claude-code"),
        ("--project", "project", "alpha-1"),
        ("--before", "2021-01-01", "old.claude-code"),
        ("--after", "7d", "alpha-1"),
    ],
)
def test_a_filter_keeps_the_same_sessions_everywhere(run, sessions, option, value, expected):
    for found in (
        run("list", option, value).json["sessions"],
        run("search", option, value).json["hits"],
        run("search", "write", option, value).json["hits"],
    ):
        assert [one["session"] for one in found] == [expected]


def test_the_terminal_shows_the_tool_and_a_place_that_show_takes(run, sessions):
    heading, *rows = run("list", terminal=True).out.splitlines()
    assert rows[1][heading.index("Tool") :].startswith("claude-code")
    assert run("list", "--tool", "codex", terminal=True).out == "No sessions match.\n"
    lines = run("search", "write", "--hits", 5, "--project", "shop", terminal=True).out.splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["output:", "tool"]
    assert "KeyError" in run("show", "old", "--turn", lines[1].split()[0], terminal=True).out
    assert "--project" in run("search", "write", "--cwd", "shop", terminal=True, code=1).err


def test_an_unknown_tool_is_answered_with_the_known_ones(run, sessions):
    assert "claude-code" in run("search", "write", "--tool", "claude", code=1).err
    assert "claude-code" in run("list", "--tool", "claude").err
    assert not run("list", "--tool", "claude-code", "--project", "absent").err
    assert not run("search", "absent", "--tool", "claude-code", code=1).err
