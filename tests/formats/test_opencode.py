"""opencode's database, read while it is in use."""

import json

import pytest

from tests.formats.transcripts import Opencode
from tests.harness.importing import import_path, imported, payloads, prompts, tokens


@pytest.fixture
def opencode(tmp_path):
    with Opencode(tmp_path / "opencode") as database:
        yield database


def test_a_live_database_is_only_read(sidecar, opencode):
    def files():
        return [
            path.read_bytes()
            for path in sorted(opencode.path.parent.glob("*"))
            if "shm" not in path.name
        ]

    opencode.turn(opencode.session("ses_A"), "committed")
    opencode.db.execute("BEGIN IMMEDIATE")
    opencode.turn("ses_A", "not yet")
    before = files()
    [session] = import_path(sidecar, opencode.path.parent)
    assert (prompts(session), files()) == (["committed"], before)
    opencode.db.execute("COMMIT")
    import_path(sidecar, opencode.path.parent)
    assert prompts(session) == ["committed", "not yet"]


def test_a_message_that_was_read_half_done_ends_as_if_read_whole(spawn, opencode, tmp_path):
    sidecar, name = spawn().initialize(), opencode.session("ses_A")
    opencode.message(name, "user", "Run it")
    call = {"type": "tool", "tool": "bash", "callID": "c", "state": {"status": "running"}}
    reply = opencode.message(name, "assistant", "Runn", call, is_complete=False)
    [session] = import_path(sidecar, opencode.path)
    call["state"] = {"status": "completed", "input": {}, "output": "no", "metadata": {"exit": 1}}
    opencode.message(name, "assistant", "Running it.", call, id=reply)
    import_path(sidecar, opencode.path)
    [whole] = import_path(spawn(tmp_path / "other").initialize(), opencode.path)
    assert imported(session) == imported(whole)
    assert [result["status"] for result in payloads(session, "tool_result")] == ["error"]


def test_a_revert_hides_turns_until_it_is_taken_back(sidecar, opencode):
    def revert(to):
        opencode.db.execute("UPDATE session SET revert = ?", [to and json.dumps({"messageID": to})])
        return import_path(sidecar, opencode.path)[0]

    opencode.turn(name := opencode.session("ses_A"), "kept")
    second = opencode.turn(name, "doubted")
    assert prompts(revert(second)) == ["kept"]
    assert prompts(revert(None)) == ["kept", "doubted"]
    revert(second)
    opencode.db.execute("DELETE FROM message WHERE id >= ?", [second])  # as the next prompt does
    opencode.turn(name, "instead")
    session = revert(None)
    assert prompts(session) == ["kept", "instead"]
    assert tokens(session)["m", "inputTokens"] == 30


def test_subagents_titles_and_compactions(sidecar, opencode):
    opencode.turn(name := opencode.session("ses_A"), "Delegate it")
    opencode.turn(opencode.session("ses_B", name), "Look around")
    state = {"status": "completed", "output": "ok", "metadata": {"sessionId": "ses_B"}}
    opencode.message(
        name, "assistant", {"type": "tool", "tool": "task", "callID": "c", "state": state}
    )
    opencode.message(name, "user", {"type": "compaction"})
    opencode.message(name, "assistant", "So far, a look.", summary=True)
    opencode.message(name, "user", {"type": "text", "text": "Continue", "synthetic": True})
    parent, child = import_path(sidecar, opencode.path)
    info = child.call("session/info")
    assert (info["parent"], info["toolCallId"]) == (parent.id, "c")
    assert prompts(parent, raw=True) == ["Delegate it"]
    assert [one["summary"] for one in payloads(parent, "session_compaction")] == ["So far, a look."]
    assert parent.call("session/info")["title"] == "Delegate it"
    opencode.db.execute("UPDATE session SET title = 'Renamed' WHERE id = 'ses_A'")
    import_path(sidecar, opencode.path)
    assert parent.call("session/info")["title"] == "Renamed"


def test_the_edits_of_a_reverted_turn_go_with_it(sidecar, opencode):
    opencode.turn(name := opencode.session("ses_A"), "kept")
    second = opencode.message(name, "user", "reverted")
    state = {"status": "completed", "input": {"filePath": "a", "content": "x"}}
    opencode.message(
        name, "assistant", {"type": "tool", "tool": "write", "callID": "c", "state": state}
    )
    [session] = import_path(sidecar, opencode.path)
    assert len(session.call("fileEdit/list")) == 1
    opencode.db.execute("DELETE FROM message WHERE id >= ?", [second])
    import_path(sidecar, opencode.path)
    assert (prompts(session), session.call("fileEdit/list")) == (["kept"], [])


def test_naming_the_database_brings_back_no_deleted_session(sidecar, opencode):
    for name in ("ses_A", "ses_B"):
        opencode.turn(opencode.session(name), "hello")
    deleted, kept = import_path(sidecar, opencode.path)
    deleted.call("session/delete", permanent=True)
    done = sidecar.call("session/import", path=str(opencode.path))
    assert (done["sessions"], len(done["warnings"])) == ([kept.id], 1)
