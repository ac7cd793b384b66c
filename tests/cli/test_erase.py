"""`agent-sidecar erase`."""

import pytest

from agent_sidecar.cli.commands import erase

SECRET = "sk-ant-api03-zq7hunter9vkx2mw4abcdEFGH0123456789"


@pytest.fixture
def title(call):
    call("session/open", session="s", title=f"use {SECRET}")
    return lambda: call("session/info", session="s")["title"]


def test_it_erases_only_when_told_to(run, title):
    assert "--force" in run("erase", stdin=SECRET, code=2).err
    assert SECRET not in run("erase", SECRET, code=2).err
    assert "too short" in run("erase", "--force", stdin="abc\n", code=1).err
    assert "format" in run("erase", "--force", stdin="tool_result", code=1).err
    assert run("erase", "--dry-run", stdin=SECRET).json["found"][0]["session"] == "s"
    assert SECRET in title()
    assert run("erase", "--force", stdin=f"{SECRET}\n").json["remaining"] == []
    assert title() == "use [ERASED]"


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("\n", 1)])
def test_it_previews_and_asks(run, title, tmp_path, monkeypatch, answer, code):
    (tmp_path / "terminal").write_text(answer)
    monkeypatch.setattr(erase, "_TERMINAL", tmp_path / "terminal")
    shown = run("erase", stdin=SECRET, terminal=True, code=code).out
    assert "title" in shown
    assert SECRET not in shown
    assert (SECRET in title()) == bool(code)


def test_what_stays_is_named_and_fails_it(run, title, data_dir):
    (own := data_dir / "agentSessionData/s/host.log").write_text(SECRET)
    [left] = run("erase", "--force", stdin=SECRET, code=1).json["remaining"]
    assert (left["path"], own.read_text()) == (str(own), SECRET)


def test_a_scan_masks_what_it_finds(run, title):
    [found] = run("erase", "--scan").json["found"]
    assert (found["session"], found["secret"][:9]) == ("s", "sk-a…6789")
    assert SECRET in title()


def test_it_says_when_only_the_files_of_others_are_left(run, title, data_dir):
    (data_dir / "agentSessionData/s/host.log").write_text(SECRET)
    assert "own data is clean" in run("erase", "--force", stdin=SECRET, code=1).err
    (damaged := data_dir / "agentSessionData/damaged").mkdir()
    (damaged / "session.db").write_bytes(b"no database")
    assert "own data is clean" not in run("erase", "--force", stdin=SECRET, code=1).err
