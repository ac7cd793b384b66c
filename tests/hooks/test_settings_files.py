"""Settings files are the user's: `enable` only adds, and `disable` gives them back."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_sidecar.hooks import jsonc
from agent_sidecar.hooks import settings as hook_settings
from agent_sidecar.hooks.entry import portable_line
from agent_sidecar.hooks.payloads import EVENTS
from tests.harness.project import read_tree, write_files

GEMINI, CLAUDE = ".gemini/settings.json", ".claude/settings.json"
THEIRS = '{"hooks": [{"type": "command", "command": "agent-sidecar hook gemini"}]}'
TEXTS = {
    "empty": "",
    "blank": "\ufeff \r\n",
    "no members": "{}",
    "no members on two lines": "{\n}\n",
    "no hooks": '{"hooks": { }}',
    "an empty event": '{\n    "hooks": {\n        "AfterAgent": [],\n        "Other": []\n    }\n}',
    "tabs": '{\n\t"z": 1.50,\n\t"a": "\\u00e9 é // not a comment"\n}\n',
    "windows": '\ufeff{\r\n  "theme": "dark" // mine  \r\n}\r\n',
    "only comments": '// above\n{ // inside\n  /* "hooks": {} */\n}\n// below',
    "their hooks": f'{{\n  "hooks": {{"BeforeAgent": [{THEIRS} /* , */ ]}},\n  "last": null\n}}',
    "a repeated key": '{"hooks": {"AfterAgent": []}, "hooks": {}}',
}


def is_within(part, whole):
    letters = iter(whole)
    return all(letter in letters for letter in part)


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_file_comes_back_byte_for_byte(run, home, text):
    write_files(home, {GEMINI: text.encode()})
    (home / GEMINI).chmod(0o640)
    before = read_tree(home)
    [done] = run("enable", "gemini").json["tools"]
    assert done["changes"] == [{"path": str(home / GEMINI), "action": "updated"}]
    enabled, written = read_tree(home), (home / GEMINI).read_bytes().decode()
    assert is_within(text, written)
    assert all(jsonc.parse(written)["hooks"][event] for event in EVENTS["gemini"])
    if text.endswith("}\r\n"):
        assert '"dark", // mine  \r\n' in written
        assert written.count("\n") == written.count("\r\n")

    assert run("enable", "gemini").json["tools"][0]["changes"] == []
    assert read_tree(home) == enabled
    run("disable")
    assert read_tree(home) == before


@st.composite
def laid_out(draw):
    gap = st.lists(
        st.sampled_from([" ", "\t", "\n", "\r\n", '// "c", ] \n', "/* }\n */"]), max_size=2
    )
    event = st.lists(st.sampled_from([{}, {"hooks": []}, json.loads(THEIRS)]), max_size=2)
    hooks = st.dictionaries(st.sampled_from([*EVENTS["gemini"], "Other"]), event)
    value = draw(st.fixed_dictionaries({}, optional={"hooks": hooks, "url": st.just("a//b")}))
    tokens = json.JSONEncoder().iterencode(value)
    return "".join(token + "".join(draw(gap)) for token in tokens)


@settings(deadline=None, database=None)
@given(laid_out())
def test_any_layout_comes_back(text):
    added = hook_settings.add(text, "gemini", portable_line("gemini"))
    assert len(hook_settings.ours(added, "gemini")) == len(EVENTS["gemini"])
    assert hook_settings.remove(added, "gemini", hook_settings.empty_parts(text)) == text


@pytest.mark.parametrize("options", [[], ["--project"]])
def test_what_enable_made_is_taken_away(run, home, project, options):
    done = run("enable", *EVENTS, *options).json["tools"]
    assert [one["changes"][0]["action"] for one in done] == ["created"] * 6
    assert [one["enabled"] for one in run("status").json["tools"]] == [True] * 6
    assert not any(one["changes"] for one in run("enable", *EVENTS, *options).json["tools"])
    done = run("disable", *options).json["tools"]
    assert [one["changes"][0]["action"] for one in done] == ["removed"] * 6
    assert read_tree(home) == read_tree(project) == {}


def test_what_the_user_adds_later_stays(run, home):
    run("enable", "claude-code")
    changed, theirs = json.loads((home / CLAUDE).read_text()), json.loads(THEIRS)
    changed["hooks"]["Stop"].append(theirs)
    changed["hooks"]["SessionEnd"][0]["hooks"] += theirs["hooks"]
    (home / CLAUDE).write_text(json.dumps({**changed, "model": "m"}, indent=4))
    run("disable")
    kept = {"hooks": {"Stop": [theirs], "SessionEnd": [theirs]}, "model": "m"}
    assert (home / CLAUDE).read_text() == json.dumps(kept, indent=4)


def test_hooks_that_came_from_another_machine_are_taken_out(run, home):
    write_files(home, {CLAUDE: b'{"model": "m"}'})
    run("enable", "claude-code")
    write_files(home, {".agent-sidecar": None})
    run("disable")
    assert (home / CLAUDE).read_bytes() == b'{"model": "m"}'


@pytest.mark.parametrize(
    "content",
    [
        b'{"a": 1,}',
        b"{",
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"Stop": 1}}',
        b"\xff\xfe{\0}\0",
        b"[" * 9999,
    ],
    ids=lambda content: str(content[:24]),
)
def test_a_file_that_cannot_be_parsed_is_left_alone(run, home, content):
    write_files(home, {CLAUDE: content})
    ran = run("enable", "claude-code", "pi", code=1)
    assert f"{home / CLAUDE} was left alone" in ran.err
    assert [bool(one["changes"]) for one in ran.json["tools"]] == [False, True]
    assert not run("status").json["tools"][0]["enabled"]
    assert (home / CLAUDE).read_bytes() == content


def test_a_read_only_file_is_left_alone(run, home):
    write_files(home, {CLAUDE: b"{}"})
    (home / CLAUDE).chmod(0o444)
    before = read_tree(home)
    assert "read-only" in run("enable", code=1).err
    assert read_tree(home) == before


@pytest.mark.parametrize("kind", ["symbolic", "hard", "dangling"])
def test_a_link_stays_a_link(run, home, kind):
    target = home / "dotfiles.json"
    (home / ".claude").mkdir()
    if kind != "dangling":
        target.write_text('{"model": "m"}')
    (os.link if kind == "hard" else os.symlink)(target, home / CLAUDE)
    before = read_tree(home)
    run("enable", "claude-code")
    assert "hooks" in json.loads(target.read_text())
    assert target.samefile(home / CLAUDE)
    run("disable")
    assert read_tree(home) == before


def test_a_file_that_was_moved_and_linked_since_stays(run, home):
    run("enable", "claude-code")
    (home / CLAUDE).symlink_to((home / CLAUDE).rename(home / "dotfiles.json"))
    run("disable")
    assert (home / CLAUDE).read_text() == "{}\n"


def test_a_plugin_that_was_edited_is_left_alone(run, home):
    run("enable", "pi")
    with open(home / ".pi/agent/extensions/agent-sidecar.js", "a") as plugin:
        plugin.write("// mine\n")
    before = read_tree(home)
    for verb in ("enable", "disable"):
        assert "not as `enable` wrote it" in run(verb, "pi", code=1).err
    assert read_tree(home) == before


def test_only_the_agents_that_are_found_are_enabled(run, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert "no agent was found" in run("enable", code=1).err
    (moved := tmp_path / "moved").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(moved))
    [done] = run("enable").json["tools"]
    assert done["changes"] == [{"path": str(moved / "hooks.json"), "action": "created"}]


def test_the_home_folder_is_no_project(run, home, monkeypatch):
    monkeypatch.chdir(home)
    assert "leave out --project" in run("enable", "codex", "--project", code=1).err
    assert read_tree(home) == {}
