"""What `enable` writes, run as an agent runs it, and what `status` then says."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from agent_sidecar.hooks.payloads import EVENTS
from tests.harness.project import read_files, write_files

INSTALLED = Path(sysconfig.get_path("scripts"), "agent-sidecar")
CODEX = ".codex/hooks.json"


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / 'd"a`t`a; $(é) \\'


@pytest.fixture
def program(tmp_path, monkeypatch):
    """The command is run by a link, whose path needs quoting."""
    (folder := tmp_path / "it's $HOME").mkdir()
    (link := folder / "agent-sidecar").symlink_to(INSTALLED)
    monkeypatch.setattr(sys, "argv", [str(link)])
    return link


def prompt(file, folder, **payload):
    """Gives what the hook printed. Only git is on its PATH."""
    hooks = json.loads(file.read_text())["hooks"]
    [hook] = hooks.get("userPromptSubmitted") or hooks["UserPromptSubmit"][0]["hooks"]
    usual = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "Tidy up"}
    done = subprocess.run(
        ["/bin/sh", "-c", hook.get("bash") or hook["command"]],
        input=json.dumps({**usual, "cwd": str(folder), **payload}).encode(),
        cwd=folder,
        env={**os.environ, "PATH": os.path.dirname(shutil.which("git"))},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def status_of(run, tool, *options):
    return next(one for one in run("status", *options).json["tools"] if one["tool"] == tool)


def kinds(one):
    return [problem["kind"] for problem in one["problems"]]


@pytest.mark.parametrize("options", [[], ["--project"]])
def test_an_entry_captures_until_its_program_is_gone(run, home, project, program, options):
    run("enable", "codex", *options)
    file = (project if options else home) / CODEX
    assert run("status").json["latest"] is None
    assert prompt(file, project) == b""
    assert status_of(run, "codex")["lastCapture"]
    latest = run("status").json["latest"]
    assert (latest["session"], latest["title"], latest["turn"]) == ("one.codex", "Tidy up", 1)
    assert "Its last turn, @1, cannot be rewound: it is still" in run("status", terminal=True).out

    program.unlink()
    assert prompt(file, project, session_id="two") == b""
    assert run("status").json["latest"]["session"] == "one.codex"
    assert "missingProgram" in kinds(status_of(run, "codex"))
    run("enable", "codex", *options)
    assert "missingProgram" not in kinds(status_of(run, "codex"))


def test_the_entries_never_change(run, home, program, tmp_path):
    """Codex would ask each user for approval again."""
    run("enable", "codex", "--data-dir", "/data")
    line = f"""'{tmp_path}/it'"'"'s $''HOME/agent-sidecar' hook codex --data-dir /data"""
    hook = {"type": "command", "command": f"{line} 2>/dev/null || true"}
    seconds = {"UserPromptSubmit": 30, "Stop": 30, "SessionEnd": 3, "Interrupt": 3}
    events = {event: [{"hooks": [{**hook, "timeout": n}]}] for event, n in seconds.items()}
    assert json.loads((home / CODEX).read_text()) == {"hooks": events}

    sys.argv[0] = str(INSTALLED)
    assert run("enable", "codex", "--data-dir", "/data").json["tools"][0]["changes"] == []


def test_a_projects_files_hold_nothing_of_this_machine(run, project, tmp_path, monkeypatch):
    run("enable", *EVENTS, "--project")
    (other := project / "inner").mkdir()
    written = read_files(project)
    monkeypatch.chdir(other)
    run("enable", *EVENTS, "--project", "--data-dir", tmp_path / "other")
    assert read_files(other) == written
    for content in written.values():
        assert os.fsencode(tmp_path) not in content
        assert os.fsencode(sys.prefix) not in content

    prompt(other / CODEX, other)
    assert run("list", "--data-dir", tmp_path / "other").json["sessions"]
    assert not run("list").json["sessions"]
    assert kinds(run("disable", "pi", "--project").json["tools"][0]) == ["stillEnabled"]


def test_the_environments_data_directory_is_kept(home, project, data_dir):
    chosen = {**os.environ, "AGENT_SIDECAR_DATA_DIR": os.path.relpath(data_dir)}
    subprocess.run(
        [sys.executable, "-m", "agent_sidecar", "enable", "codex"], env=chosen, check=True
    )
    prompt(home / CODEX, project)
    assert os.listdir(data_dir / "agentSessionData") == ["one.codex"]


def test_status_gives_the_last_failure_from_where_the_hooks_write(run, home, project, tmp_path):
    run("enable", "codex")
    prompt(home / CODEX, project, session_id=None)
    elsewhere = status_of(run, "codex", "--data-dir", tmp_path / "other")
    assert "otherDataDir" in kinds(elsewhere)
    failure = elsewhere["lastFailure"]
    assert "names no session" in failure["cause"]
    assert failure["cure"] in run("status", terminal=True).out


def test_codex_needs_an_approval_of_these_very_hooks(run, home):
    """The hash is the one that Codex 0.177.3 gives for this entry."""
    line = "/opt/agent-sidecar hook codex 2>/dev/null || true"
    hook = {"type": "command", "command": line, "timeout": 30}
    write_files(home, {CODEX: json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}).encode()})
    assert "missingApproval" in kinds(status_of(run, "codex"))
    digest = "sha256:ad981fdfb57f602e9af123d4af8e85e361b427212f48a1d25ba93a6c672b0fb4"
    approval = f'[hooks.state."{home / CODEX}:stop:0:0"]\ntrusted_hash = "{digest}"\n'
    write_files(home, {".codex/config.toml": approval.encode()})
    assert "missingApproval" not in kinds(status_of(run, "codex"))
    assert "trust the new hooks" in run("enable", "codex", terminal=True).out


@pytest.mark.parametrize(
    ("tool", "file", "content", "kind"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "switchedOff"),
        ("claude-code", ".claude/settings.json", "{} // mine", "unreadableSettings"),
        ("gemini", ".gemini/settings.json", "\ufeff{}", "unreadableSettings"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "switchedOff"),
        ("codex", ".codex/config.toml", "features.hooks = false", "switchedOff"),
    ],
)
def test_what_keeps_hooks_from_running_is_named(run, home, tool, file, content, kind):
    write_files(home, {file: content.encode()})
    assert kind in kinds(run("enable", tool).json["tools"][0])
    assert kind in kinds(status_of(run, tool))


def test_a_missing_hook_and_a_missing_git_are_named(run, home, monkeypatch):
    run("enable", "gemini")
    file = home / ".gemini/settings.json"
    file.write_text(file.read_text().replace("AfterAgent", "Other"))
    monkeypatch.setenv("PATH", str(home))
    assert kinds(status_of(run, "gemini")) == ["incomplete", "missingGit"]


def test_copilot_running_a_projects_hooks_for_claude_makes_no_session(run, project, monkeypatch):
    run("enable", "claude-code", "--project")
    monkeypatch.setenv("COPILOT_CLI", "1")
    prompt(project / ".claude/settings.local.json", project, timestamp="2026-01-01T00:00:00Z")
    assert run("status").json["latest"] is None


@pytest.mark.parametrize(
    ("tool", "file"), [("codex", CODEX), ("copilot", ".copilot/hooks/agent-sidecar.json")]
)
def test_the_notice_is_json_where_plain_text_would_be_dropped(run, home, project, tool, file):
    run("enable", tool)
    sent = {"hook_event_name": None, "sessionId": "one"} if tool == "copilot" else {}
    prompt(home / file, project, **sent)
    write_files(project, {"litter.txt": b""})
    run("rewind", "--force")
    said = json.loads(prompt(home / file, project, **sent, prompt="Go on"))
    if tool == "codex":
        said = said["hookSpecificOutput"]
        assert said["hookEventName"] == "UserPromptSubmit"
    assert "litter.txt" in said["additionalContext"]


def test_status_outlasts_a_damaged_session(run, home, project, data_dir):
    run("enable", "codex")
    prompt(home / CODEX, project)
    run("list")
    write_files(data_dir / "agentSessionData/one.codex", {"session.db": b"damaged" * 999})
    assert status_of(run, "codex")["enabled"]
    assert not (run("status").json["latest"] or {}).get("canRewind")


def test_a_plain_disable_names_the_projects_that_keep_their_hooks(
    run, home, project, tmp_path, monkeypatch
):
    for name in ("emptied", "damaged"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        run("enable", "codex", "--project")
    (tmp_path / "emptied" / CODEX).unlink()
    (tmp_path / "damaged" / CODEX).write_text("{")
    monkeypatch.chdir(project)
    run("enable", "codex", "--project")
    assert kinds(run("disable", "codex").json["tools"][0]) == ["stillEnabled", "enabledElsewhere"]

    monkeypatch.chdir(home)
    shown = run("disable", terminal=True).out
    for folder in (project, tmp_path / "damaged"):
        assert f"`agent-sidecar disable codex --project` in {folder}." in shown
    assert "emptied" not in shown
    assert kinds(run("disable", "pi").json["tools"][0]) == []
