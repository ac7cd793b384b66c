"""`diff --path`, `rename`, `usage`, the hand-over form of `context`, and completion."""

import os
import shutil
import subprocess
import sysconfig
from datetime import date

import pytest
from click.shell_completion import ShellComplete

from agent_sidecar import cli
from tests.harness import edit
from tests.harness.events import compaction, message, typed
from tests.harness.importing import write_log

KEY = "sk-ant-api03-" + "aB3dE6gH9j" * 9


def test_diff_keeps_a_file_or_a_folder(run, call, project, monkeypatch):
    for name in ("src/b.txt", "src2/c.txt"):
        change = edit("second", name, str(project / name), before="1\n", after="2\n")
        call("fileEdit/store", session="alpha-1", edit=change)

    def shown(path):
        return [file["path"] for file in run("diff", "alpha", "--path", path).json["files"]]

    assert shown("src") == shown("project/src/") == shown(project / "src/b.txt") == ["src/b.txt"]
    assert shown("project") == ["a.txt", "src/b.txt", "src2/c.txt"]
    assert shown("other.txt") == []
    patch = run("diff", "alpha", "@2", "--path", "a.txt", "--patch").out
    assert "-one\r\n+two\r\n" in patch and "b.txt" not in patch
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert shown("b.txt") == shown(".") == ["src/b.txt"]
    assert "outside the workspace" in run("diff", "alpha", "--path", "../../x", code=1).err
    run("diff", "alpha", "--path", "", code=2)


def test_a_new_title_is_found_and_outlives_an_import(run, tmp_path):
    own = "3f2a0000-0000-4000-8000-000000000000"
    prompt = {"type": "user", "uuid": "u1", "parentUuid": None, "sessionId": own}
    prompt |= {"timestamp": "2026-03-01T10:00:00Z", "message": {"role": "user", "content": "Hi"}}
    run("import", log := write_log(tmp_path / f"{own}.jsonl", [prompt]))
    assert run("rename", "3f2a", "Marmalade").json["title"] == "Marmalade"
    run("import", write_log(log, [{"type": "ai-title", "aiTitle": "Greeting"}], "a"))
    assert [hit["title"] for hit in run("search", "marmalade").json["hits"]] == ["Marmalade"]
    run("rename", "3f2a", " ", code=2)


def test_usage_sums_each_way_and_says_what_has_no_cost(run, call, tmp_path):
    spent = {
        "one": [{"model": "big", "inputTokens": 10, "cacheReadTokens": 5000, "cost": 1.5}],
        "two": [{"model": "big", "outputTokens": 7}, {"model": "small", "cacheWriteTokens": 3}],
    }
    assert "No usage" in run("usage", terminal=True).out
    for name, payloads in spent.items():
        call("session/open", session=name, cwd=str(tmp_path / name))
        call("event/append", session=name, events=[typed("provider_usage", p) for p in payloads])

    def sums(*options):
        fields = "name", "sessions", "cacheReadTokens", "cost", "unpricedTokens"
        return [tuple(map(group.get, fields)) for group in run("usage", *options).json["groups"]]

    one, two = (str(tmp_path / "one"), 1, 5000, 1.5, 0), (str(tmp_path / "two"), 1, 0, None, 10)
    assert sums() == sums("--after", "1h") == [one, two]
    assert sums("--cwd", "two") == [two]
    assert sums("--before", "1h") == []
    assert sums("--by", "model") == [("big", 2, 5000, 1.5, 7), ("small", 1, 0, None, 3)]
    at = call("event/list", session="one")["events"][0]["at"]
    assert sums("--by", "day")[0][0] == date.fromtimestamp(at / 1000).isoformat()
    *_, total, remark = run("usage", terminal=True).out.splitlines()
    assert total.split() == ["Total", "2", "10", "7", "5,000", "3", "1.50+"]
    assert "leaves out 10 tokens" in remark


def test_a_handover_has_the_task_the_summary_the_files_and_the_end(run, call, project):
    later = [compaction(1, "Old"), compaction(2, f"Counted with {KEY}"), message("assistant", "Ok")]
    call("event/append", session="alpha-1", events=later)
    assert run("context", "alpha", "Go on", "--handover", "--text").out.split("\n\n") == [
        f"You are taking over from session 'alpha-1', which ran in {project}.",
        *("## The task", "write one", "## Summary of the work", "Counted with [REDACTED]"),
        *("## Changed files", "- a.txt (edit, +1 -1)", "## Latest messages", "Assistant: Ok"),
        *("## New prompt", "Go on\n"),
    ]
    run("context", "alpha", "--max-size", "2kB", code=2)
    assert "--max-size" in run("context", "alpha", "--handover", "--max-size", "300", code=2).err


def test_a_slash_command_is_not_the_task(run, call):
    call("session/open", session="slash")
    prompts = [message("user", text) for text in ("/init", "/etc/hosts is wrong")]
    call("event/append", session="slash", events=prompts)
    assert "## The task\n\n/etc/hosts" in run("context", "slash", "--handover").json["text"]


@pytest.mark.parametrize("size", [1000, 5000])
def test_a_handover_keeps_to_its_size(run, call, size):
    call("session/open", session="long")
    events = [message("user", f"Begin {'é ' * 4000}no frameworks"), compaction(1, "語" * 9000)]
    events += [message("assistant", f"{'word ' * 40}reply {n}") for n in range(99)]
    call("event/append", session="long", events=events)
    text = run("context", "long", "--handover", "--max-size", size).json["text"]
    assert 0.9 * size < len(text.encode()) <= size
    assert all(part in text for part in ("Begin", "no frameworks", "語", "reply 98"))


def test_sessions_turns_and_the_trash_complete(run, call, project, data_dir):
    def offered(command, *words):
        arguments = [*command.split(), "--data-dir", str(data_dir), *words[:-1]]
        found = ShellComplete(cli.main, {}, "agent-sidecar", "").get_completions
        return [item.value for item in found(arguments, words[-1])]

    for session in ("all $(gone)", "almost"):
        call("session/open", session=session)
    run("delete", "almost")
    assert offered("show", "al") == offered("snapshot export", "al") == ["alpha-1"]
    assert offered("undelete", "al") == ["almost"]
    assert offered("diff", "alpha", "") == offered("diff", "alpha", "--to", "@") == ["@1", "@2"]
    assert offered("rewind", "alpha", "s") == ["second"]
    assert offered("diff", "nothing", "") == []


SHELLS = {
    "bash": 'eval "$(_AGENT_SIDECAR_COMPLETE=bash_source agent-sidecar)";'
    " COMP_WORDS=(agent-sidecar show al); COMP_CWORD=2;"
    ' _agent_sidecar_completion agent-sidecar; echo "${COMPREPLY[@]}"',
    # zsh's own `_describe` works only while a line is being edited.
    "zsh": "compdef() { :; }; _describe() { echo $completions_with_descriptions; };"
    ' eval "$(_AGENT_SIDECAR_COMPLETE=zsh_source agent-sidecar)";'
    " words=(agent-sidecar show al); CURRENT=3; _agent_sidecar_completion; true",
    "fish": "_AGENT_SIDECAR_COMPLETE=fish_source agent-sidecar | source;"
    " complete -C 'agent-sidecar show al'",
}


@pytest.mark.skipif(os.name == "nt", reason="these shells are not native to Windows")
@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_an_id(shell, project, data_dir, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(tmp_path), "AGENT_SIDECAR_DATA_DIR": str(data_dir)}
    done = subprocess.run([shell, "-c", SHELLS[shell]], env=env, capture_output=True, text=True)
    if "not supported for Bash" in done.stderr:
        pytest.skip("this bash is older than 4.4")
    assert done.stdout.startswith("alpha-1"), done.stderr
    assert ("Count up" in done.stdout) == (shell != "bash")
