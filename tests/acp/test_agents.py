"""Whole connections: the protocol's own package, what real agents sent, and their other ways in."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.acp.proxy import line
from tests.harness import wait_until
from tests.harness.importing import all_events, at_home, payloads, prompts, write_log
from tests.harness.project import read_files

HERE = Path(__file__).parent
SAMPLES = HERE.parents[2] / "shared" / "agents" / "samples"
TOOLS = {
    # The folder of its sample: its name, the names of its first calls, and its input tokens.
    "claude": ("claude-code", ["Write", "Bash"], 900),
    "codex": ("codex", ["edit", "exec_command"], 900),
    "copilot": ("copilot", ["edit", "execute"], 800),
    "gemini": ("gemini", ["edit", "execute"], 900),
    "opencode": ("opencode", ["write", "bash"], 400),
    "pi": ("pi", ["write", "execute"], 0),
}
UUID = "0a0a0a0a-1111-4222-8333-444444444444"


@pytest.fixture
def python(folder, home):
    def run(*arguments, stdin="", warning=""):
        options = {"cwd": folder, "env": at_home(home), "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, *arguments], input=stdin, check=False, **options)
        assert done.returncode == 0, done.stderr
        assert warning in done.stderr if warning else not done.stderr
        return done.stdout

    return run


def test_an_unknown_agent_is_recorded_and_a_bare_rewind_undoes_it(
    python, data_dir, folder, sidecar
):
    (folder / "psutil.py").write_text("raise SystemExit('the project was imported')")
    before, command = read_files(folder), ["-P", "-m", "agent_sidecar"]
    proxy = [sys.executable, *command, "acp", "--data-dir", data_dir, "--"]
    steps = json.dumps({"prompts": ["doomed.bin"]})
    seen = python(HERE / "editor.py", steps, *proxy, sys.executable, HERE / "scripted_agent.py")
    assert json.loads(seen) == {"session": "s", "said": "It is gone.", "stops": ["end_turn"]}
    assert not (folder / "doomed.bin").exists()

    session = sidecar.open("s.scripted.acp", create=False)
    assert " ".join(one["type"] for one in session.events()) == (
        "message reasoning plan tool_call permission_request permission_response tool_result"
        " message turn_end"
    )
    assert payloads(session, "tool_call")[0]["arguments"] == {"path": "doomed.bin"}
    assert payloads(session, "tool_result")[0]["output"] == "Deleted"
    python(*command, "rewind", "--data-dir", data_dir, warning="the model cannot be told")
    assert read_files(folder) == before


@pytest.mark.parametrize("sample", TOOLS)
def test_what_a_real_agent_sent_is_one_session(sample, start, folder, sidecar):
    if not SAMPLES.is_dir():
        pytest.skip("the samples are not beside the checkout, in ../shared/agents/samples")
    (tool, names, tokens), proxy, asked = TOOLS[sample], None, []
    log = (SAMPLES / sample / "acp.jsonl").read_text().replace("/tmp/project", str(folder))
    for entry in map(json.loads, log.splitlines()):
        message = entry["message"]
        if message.get("method") == "initialize":
            assert proxy is None or proxy.exit() == 0
            proxy = start()
        elif message.get("method") == "session/prompt":
            own_id = message["params"]["sessionId"]
            asked.append(message["params"]["prompt"][0]["text"])
        ends = (proxy.editor, proxy.agent)[:: 1 if entry["from"] == "client" else -1]
        ends[0].passes(line(**message), ends[1])
    assert (proxy.exit(), proxy.log()) == (0, "")

    assert sidecar.listed() == [f"{own_id.lower()}.{tool}"]
    session = sidecar.open(sidecar.listed()[0], create=False)
    assert prompts(session) == asked and len(session.turn_ids()) == 4
    said = "".join(one["content"] for one in payloads(session, "message"))
    assert [said.count(f"Finished {word}.") for word in ("ONE", "TWO", "SAY")] == [1, 1, 1]
    calls, results = payloads(session, "tool_call"), payloads(session, "tool_result")
    assert [call["name"] for call in calls[:2]] == names
    assert [one["toolCallId"] for one in results] == [call["id"] for call in calls]
    assert {one["status"] for one in results} == {"ok"}
    assert "echo ran" in json.dumps(calls[1]) and results[1]["output"].startswith("hello")
    assert not any("partial" in one["payload"] for one in session.events())
    assert len(payloads(session, "permission_response")) == log.count("session/request_permission")
    assert sum(one["inputTokens"] for one in payloads(session, "provider_usage")) == tokens


@pytest.mark.parametrize("way", ["hooks", "import", "an import in mid-turn"])
def test_a_session_that_also_arrives_another_way_has_nothing_twice(
    way, start, python, data_dir, folder, home, reader
):
    transcript, records = home / ".claude" / "projects" / "p" / f"{UUID}.jsonl", []

    def write(role, content, **more):
        records.append(
            {
                "type": role,
                "uuid": f"u{len(records)}",
                "parentUuid": records[-1]["uuid"] if records else None,
                "sessionId": UUID,
                "cwd": str(folder),
                "timestamp": datetime.now(UTC).isoformat(),
                "message": {"role": role, "content": content, **more},
            }
        )
        write_log(transcript, records[-1:], "a")

    def hook(event, **more):
        told = {"session_id": UUID, "cwd": str(folder), "transcript_path": str(transcript)}
        payload = json.dumps({"hook_event_name": event, **told, **more})
        if way == "hooks":
            arguments = "-m", "agent_sidecar", "hook", "claude-code", "--data-dir", data_dir
            python(*arguments, stdin=payload)

    proxy = start().open(folder, UUID, "@agentclientprotocol/claude-agent-acp")
    for number, name in enumerate(["kept.txt", "doomed.bin"], 1):
        before, prompt = read_files(folder), proxy.prompt(f"Delete {name}", UUID)
        hook("UserPromptSubmit", prompt=f"Delete {name}", prompt_id=name)
        write("user", f"Delete {name}")
        if way == "an import in mid-turn":
            reader.call("session/import")
        proxy.update("plan", UUID, entries=[])
        (folder / name).unlink()
        proxy.say("Gone", UUID)
        usage = {"input_tokens": 5, "output_tokens": 1}
        write("assistant", "Gone", id=name, stop_reason="end_turn", usage=usage)
        hook("Stop", prompt_id=name)
        proxy.answer(prompt, usage={"inputTokens": 5, "outputTokens": 1})
        session = reader.open(f"{UUID}.claude-code", create=False)
        wait_until(
            lambda one=session, count=2 * number: len(one.call("checkpoint/list")) == count,
            "the turn has its checkpoints",
        )
    assert (proxy.exit(), proxy.log()) == (0, "")
    if way == "import":
        reader.call("session/import")

    assert reader.listed() == [session.id] and session.turn_ids() == ["u0", "u2"]
    said = [one["content"] for one in payloads(session, "message")]
    assert said == ["Delete kept.txt", "Gone", "Delete doomed.bin", "Gone"]
    assert [one["inputTokens"] for one in payloads(session, "provider_usage")] == [5, 5]
    assert [one["turnId"] for one in all_events(session) if one["type"] == "plan"] == ["u0", "u2"]
    session.call("session/rewind")
    assert read_files(folder) == before
