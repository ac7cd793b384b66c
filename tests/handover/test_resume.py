"""`resume`: what it writes for each agent, read back by our own importers."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent_sidecar.handover import TOOLS
from tests.harness.events import call, compaction, message, result, typed
from tests.harness.importing import all_events, import_path, payloads, prompts, tokens, write_log

PNG = {"type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB"}
PATCH = {"input": "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch\n"}
# One call that each agent's reader would take for an edit.
WRITES = {
    "Write": {"file_path": "a.txt", "content": "a"},
    "write": {"path": "a.txt", "filePath": "a.txt", "content": "a"},
    "write_file": {"file_path": "a.txt", "content": "a"},
    "create": {"path": "a.txt", "file_text": "a"},
    "apply_patch": PATCH,
}


def record(sidecar, turns, name="source", **about):
    session = sidecar.open(name, **about)
    for turn, events in turns.items():
        session.call("event/append", events=[event | {"turnId": turn} for event in events])
    return session


def chat(*names):
    return {name: [message("user", name), message("assistant", f"did {name}")] for name in names}


def said(session):
    return [one["content"] for one in payloads(session, "message")]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_hand_over_becomes_the_latest_only_once_it_is_taken_up(
    tool, sidecar, resume, run, tmp_path
):
    record(sidecar, chat("one"), cwd=str(tmp_path.resolve()))
    handed = resume("source", tool=tool)
    assert run("show").json["info"]["session"] == "source"
    handed.session.call("event/append", events=[message("user", "Go on")])
    assert run("show").json["info"]["parent"] == "source"


@pytest.mark.parametrize("tool", TOOLS)
def test_an_awkward_history_becomes_one_that_any_model_takes(tool, sidecar, resume, tmp_path):
    thought = {"content": "SECRET", "provider": "anthropic", "signature": "SECRET"}
    turns = {
        "one": [
            message("system", "SECRET"),
            typed("context", {"content": "<session_context>SECRET</session_context>"}),
            message("user", "/etc/hosts is wrong \u2028 \U0001f600 \ud800"),
            typed("reasoning", thought),
            message("assistant", " \n"),
            call("call_1|fc.1", arguments={"path": "a"}),
            call("second", name="mcp.odd name", arguments="not JSON"),
            result("call_1|fc.1", output="contents"),
            result("second", status="error", output=""),
            result("no such call", output="SECRET"),
            message("assistant", "It is fixed."),
            typed("provider_usage", {"inputTokens": 10}),
        ],
        "two": [message("user", ["Look", PNG]), message("assistant", "Well,"), call("unanswered")],
    }
    record(sidecar, turns, cwd=str(tmp_path))
    new, path, ran = resume("source", tool=tool)

    assert ran.json.keys() == {"tool", "session", "command"}
    assert ran.json["tool"] == tool
    assert ran.json["session"] in ran.json["command"][-1]
    assert "1 attachment" in ran.err
    assert "the system prompt" in ran.err
    assert not re.search(r"SECRET|call_1\||unanswered|\"text\": ?\"\s*\"", path.read_text())
    assert said(new) == [
        "/etc/hosts is wrong \u2028 \U0001f600 \ufffd",
        "It is fixed.",
        "Look\n[An attachment is left out.]",
        "Well,",
    ]
    calls, results = payloads(new, "tool_call"), payloads(new, "tool_result")
    assert [one["name"] for one in calls] == ["read", "mcp_odd_name", "read"]
    assert [one["id"] for one in calls] == [one["toolCallId"] for one in results]
    assert len({one["id"] for one in calls}) == 3
    assert results[0]["output"] == "contents"
    assert [one["status"] for one in results] == ["ok", "error", "error"]
    assert new.call("session/info")["cwd"] == str(tmp_path)


@pytest.mark.parametrize("tool", TOOLS)
def test_it_is_listed_under_its_source_where_its_past_counts(tool, sidecar, resume):
    work = [call(name, name=name, arguments=one) for name, one in WRITES.items()]
    work += [result(name, output="File created successfully: a new file") for name in WRITES]
    usage = typed("provider_usage", {"inputTokens": 10})
    record(sidecar, {"one": [message("user", "Write"), *work, usage]}, "My Host/1")
    new = resume("My Host/1", tool=tool).session

    info = new.call("session/info")
    assert (info["parent"], info["kind"], info["model"]) == ("My Host/1", "fork", None)
    family = sidecar.call("session/tree", session="My Host/1")["sessions"]
    assert [one["session"] for one in family] == ["My Host/1", info["session"]]
    assert (new.turn_ids(), new.call("fileEdit/list"), tokens(new)) == ([], [], {})
    onward = resume(info["session"], tool="pi").session
    assert onward.call("session/info")["parent"] == info["session"]
    assert (prompts(onward), len(payloads(onward, "tool_call"))) == (["Write"], len(WRITES))


def claude_turn(session, parent, name):
    common = {"sessionId": session, "timestamp": "2099-01-01T00:00:00.000Z"}
    answer = {"role": "assistant", "content": f"did {name}", "usage": {"output_tokens": 7}}
    return [
        {"type": "user", "uuid": name, "parentUuid": parent, "message": {"content": name}} | common,
        {"type": "assistant", "uuid": f"{name}-a", "parentUuid": name, "message": answer} | common,
    ]


def go_on(resumed, name):
    last = json.loads(resumed.path.read_text().splitlines()[-1])
    write_log(resumed.path, claude_turn(last["sessionId"], last["uuid"], name), "a")


def test_what_the_agent_adds_is_its_own_whichever_is_imported_first(
    sidecar, spawn, resume, tmp_path
):
    original = write_log(tmp_path / "old.jsonl", claude_turn("old", None, "one"))
    import_path(sidecar, original)
    resumed = resume("old")
    go_on(resumed, "two")
    other = spawn(tmp_path / "other").initialize()
    for one in (sidecar, other):
        [new] = import_path(one, resumed.path)
        import_path(one, original)
        info = new.call("session/info")
        assert (info["parent"], new.turn_ids()) == ("old.claude-code", ["two"])
        assert tokens(new) == {(None, "outputTokens"): 7}
    assert said(resume(info["session"], "@1", "--before").session) == ["one", "did one"]


def test_a_captured_session_keeps_its_source_and_is_resumed_bare(sidecar, run, home, data_dir):
    Path("work").mkdir()
    work = Path("work").resolve()
    record(sidecar, chat("one"), cwd=str(work))
    own = run("resume", "source", "--in", "claude-code").json["session"]
    [path] = home.rglob("*.jsonl")
    hook = [sys.executable, "-m", "agent_sidecar", "hook", "claude-code", "--data-dir", data_dir]
    about = {"session_id": own, "cwd": str(work), "transcript_path": str(path), "prompt": "two"}
    payload = json.dumps(about | {"hook_event_name": "UserPromptSubmit", "prompt_id": "two"})
    subprocess.run(hook, input=payload.encode(), check=True)
    assert "1 turn that the agent's transcript lacks" in run("resume", own).err

    last = json.loads(path.read_text().splitlines()[-1])["uuid"]
    write_log(path, claude_turn(own, last, "two"), "a")
    payload = json.dumps(about | {"hook_event_name": "Stop", "prompt_id": "two"})
    subprocess.run(hook, input=payload.encode(), check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        ran = run("resume")
    assert (ran.json["tool"], ran.err) == ("claude-code", "")
    [new] = import_path(sidecar, path.with_stem(ran.json["session"]))
    assert said(new) == ["one", "did one", "two", "did two"]
    captured = sidecar.open(f"{own}.claude-code", create=False)
    assert (captured.call("session/info")["parent"], captured.turn_ids()) == ("source", ["two"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["four"]),
        (["@1"], ["one"]),
        (["two"], ["one", "two"]),
        (["two", "--before"], ["one"]),
        (["three"], ["one", "[A summary of the conversation so far]\nsummary", "three"]),
    ],
)
def test_a_later_summary_or_reset_hides_nothing_of_a_turn(arguments, expected, sidecar, resume):
    turns = chat("one", "two", "three", "four")
    turns["three"].insert(0, compaction(4))
    turns["four"].insert(0, typed("reset_boundary", {}))
    source = record(sidecar, turns)
    stored = all_events(source, raw=True)
    assert prompts(resume("source", *arguments).session) == expected
    assert all_events(source, raw=True) == stored


def test_a_host_s_events_need_not_name_their_turns(sidecar, resume):
    source = sidecar.open("source")
    for turn, events in chat("one", "two").items():
        source.call("turn/create", turnId=turn)
        source.call("event/append", events=events)
    assert said(resume("source", "one").session) == ["one", "did one"]
    assert said(resume("source", "two", "--before").session) == ["one", "did one"]


def test_a_turn_on_a_branch_that_was_left(sidecar, resume, tmp_path):
    parents = {"a": None, "b": "a-a", "c": "a-a", "d": "c-a", "e": "a-a"}
    records = [one for name, parent in parents.items() for one in claude_turn("old", parent, name)]
    import_path(sidecar, write_log(tmp_path / "old.jsonl", records))
    for arguments, expected in {"b": "ab", "d": "acd", "d --before": "ac", "e": "ae"}.items():
        assert prompts(resume("old", *arguments.split()).session) == list(expected)
    assert prompts(resume("old", "c", "--before").session) == ["a"]


def test_a_long_one_keeps_its_first_prompt_its_summary_and_its_end(sidecar, resume):
    turns = {
        f"t{n}": [message("user", f"ask {n}"), call(f"c{n}"), result(f"c{n}", output="x" * 900)]
        for n in range(60)
    }
    turns["t5"].insert(0, compaction(6, "older"))
    turns["t10"].insert(0, compaction(31, "newest"))
    turns["t59"][2] = result("c59", output=f"start{'y' * 50_000}end")
    record(sidecar, turns)
    new, _, ran = resume("source", "--max-bytes", 20_000)

    first, summary, next_one, note, *latest = prompts(new)
    assert (first, summary.split("\n")[1], next_one) == ("ask 0", "newest", "ask 10")
    assert latest == [f"ask {n}" for n in range(60 - len(latest), 60)]
    outputs = [one["output"] for one in payloads(new, "tool_result")]
    assert re.fullmatch(r"starty+\n\[\d+ bytes are clipped.\]\ny+end", outputs[-1])
    assert 15_000 < len(json.dumps(said(new) + outputs)) <= 20_000
    gone = f"{49 - len(latest)} earlier messages and {50 - len(outputs)} tool calls"
    assert gone in note
    assert gone in " ".join(ran.err.split())
    assert "the middle of long texts" in ran.err


def test_refusals_write_nothing(sidecar, run, home, program):
    record(sidecar, chat("one"))
    sidecar.open("empty")
    program("opencode", '#!/bin/sh\necho "$@" >> calls; echo its database is locked >&2; exit 1\n')
    for arguments, code, words in [
        ("source", 1, "choose one with --in"),
        ("source --in cursor", 2, "is not one of"),
        ("source --before --in pi", 2, "needs a TURN"),
        ("source @2 --in pi", 1, "there is no turn @2"),
        ("source @1 --before --in pi", 1, "nothing was said before"),
        ("empty --in pi", 1, "it has no conversation"),
        ("source --in opencode", 1, "its database is locked"),
    ]:
        assert words in run("resume", *arguments.split(), code=code).err
    assert Path("calls").read_text().splitlines()[-1].startswith("session delete ses_")
    program("opencode", "").unlink()
    assert "not on the PATH" in run("resume", "source", "--in", "opencode", code=1).err
    assert list(home.iterdir()) == []


def test_an_existing_file_is_never_replaced(sidecar, run, home, monkeypatch):
    record(sidecar, chat("one"))
    monkeypatch.setattr("agent_sidecar.handover.agents.copilot.new_id", lambda: "taken")
    theirs = write_log(home / ".copilot/session-state/taken/events.jsonl", ["theirs"])
    assert "exists" in run("resume", "source", "--in", "copilot", code=1).err
    assert (list(theirs.parent.iterdir()), theirs.read_text()) == ([theirs], '"theirs"\n')


def test_a_kill_in_mid_write_leaves_no_session_and_the_draft_goes_later(
    sidecar, run, home, data_dir
):
    record(sidecar, chat("one"))
    program = (
        "import os, pathlib; from agent_sidecar.cli import main; write = pathlib.Path.write_bytes\n"
        "def half(path, data):\n"
        "    if b'did one' not in data: return write(path, data)\n"
        "    write(path, data[:99]); os.kill(os.getpid(), 9)\n"
        "pathlib.Path.write_bytes = half; main()"
    )
    arguments = ["resume", "source", "--in", "pi", "--data-dir", data_dir]
    assert subprocess.run([sys.executable, "-c", program, *arguments], check=False).returncode == -9
    [draft] = (path for path in home.rglob("*") if path.is_file())
    assert (draft.name[0], draft.suffix) == (".", ".tmp")
    command = run("resume", "source", "--in", "pi").json["command"]
    assert list(map(str, draft.parent.iterdir())) == command[-1:]


def test_run_starts_the_agent_in_the_session_s_folder(sidecar, run, program, data_dir, tmp_path):
    (folder := tmp_path / "my work").mkdir()
    record(sidecar, chat("one"), cwd=str(folder))
    assert (
        f"cd '{folder}' && codex resume " in run("resume source", "--in=codex", terminal=True).out
    )
    assert "is not on the PATH" in run("resume source", "--in=codex", "--run", code=1).err
    program("codex", '#!/bin/sh\npwd; echo "$@"; exit 7\n')
    command = ["-m", "agent_sidecar", "resume", "source", "--in=codex", "--run"]
    done = subprocess.run(
        [sys.executable, *command, "--data-dir", data_dir],
        capture_output=True,
        text=True,
        check=False,
    )
    printed, *seen = done.stdout.splitlines()
    assert (done.returncode, seen) == (7, [str(folder), f"resume {json.loads(printed)['session']}"])


def test_gemini_s_folder_is_the_project_s_own(sidecar, resume, home, tmp_path):
    registry = {"projects": {"/elsewhere/app": "app", str(tmp_path / "b/app"): "chosen"}}
    write_log(home / ".gemini/projects.json", [registry])
    for name, expected in {"a": "app-1", "b": "chosen", "c": "app-2"}.items():
        (folder := tmp_path / name / "app").mkdir(parents=True)
        record(sidecar, chat("one"), name, cwd=str(folder))
        assert {resume(name, tool="gemini").path.parts[-3] for _ in range(2)} == {expected}
    assert json.loads((home / ".gemini/projects.json").read_text()) == registry


def test_claude_is_given_the_file_where_it_would_look_elsewhere(sidecar, resume, tmp_path):
    (folder := tmp_path / ("long" * 55)).mkdir()
    record(sidecar, chat("one"), cwd=str(folder))
    _, path, ran = resume("source")
    assert ran.json["command"] == ["claude", "--resume", str(path)]


def test_opencode_is_given_a_model_that_it_has(sidecar, resume, program, home):
    def model():
        return json.loads(resume("source", tool="opencode").path.read_text())["messages"][0]["info"]

    record(sidecar, chat("one"))
    assert model()["model"] == {"providerID": "mock", "modelID": "team/scripted"}
    program("opencode", '#!/bin/sh\n[ $1 = import ] && tee "$HOME/second.json" < "$2"\n')
    recent = {"providerID": "last", "modelID": "used"}
    write_log(home / ".local/state/opencode/model.json", [{"recent": [recent]}])
    assert model()["model"] == recent
