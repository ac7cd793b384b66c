"""What rewinds, imports and a second run do once a secret has been erased."""

import json
import os
import shutil
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from agent_sidecar.captured import turns
from agent_sidecar.erasing import sweeping
from agent_sidecar.sessions.storage import Storage
from agent_sidecar.snapshots import undos
from agent_sidecar.support import locks
from agent_sidecar.support.task import UNWATCHED
from agent_sidecar_protocol import EraseText
from tests.harness.disk import query
from tests.harness.importing import import_path, prompts, write_log
from tests.harness.process import Gone
from tests.harness.project import Project, git
from tests.harness.session import event
from tests.harness.snapshot import export

SECRET = "sk-ant-api03-zq7hunter9vkx2mw4abcdEFGH0123456789"
KEY = SECRET.encode()


def erase(sidecar, text=SECRET):
    return sidecar.call("storage/erase", text=text)


def reasons(rewound):
    return {one["path"]: one["reason"] for one in rewound["leftOut"]}


@pytest.fixture
def project(sidecar, tmp_path):
    return Project(sidecar.open(), tmp_path / "work", store="private")


@pytest.mark.parametrize("after", [b"clean", KEY + b" again", None])
def test_a_rewind_leaves_a_dropped_file_alone(sidecar, project, play, holders, after):
    play("t1", {"deep/key": KEY, "a": b"one"})
    play("t2", {"deep/key": after, "a": b"two"})
    left = project.files() | {"a": b"one"}

    remaining = [one["path"] for one in erase(sidecar)["remaining"]]

    assert remaining == [str(project.folder / "deep/key")] * (after not in (b"clean", None))
    assert holders(SECRET) == set()
    assert reasons(project.rewind("t1")) == {"deep/key": "noContent"}
    assert project.files() == left


@pytest.mark.parametrize("before", [b"clean", None])
def test_going_back_over_a_dropped_file_is_a_conflict(sidecar, project, play, before):
    play("t1", {"a": b"one"} | ({"key": before} if before else {}))
    play("t2", {"key": KEY})
    erase(sidecar)
    assert [one["path"] for one in project.rewind("t1", dryRun=True)["conflicts"]] == ["key"]
    project.rewind("t1", force=True)
    assert project.files().get("key") == before


def test_an_ignored_file_in_a_packed_checkpoint(sidecar, project, holders):
    git(project.folder, "init")
    project.write({".gitignore": b".env", ".env": KEY} | {f"f{n}": b"%d" % n for n in range(250)})
    project.turn("t1", {".env": b"clean", "f1": b"changed"}, start=True)

    assert erase(sidecar)["remaining"] == []

    assert holders(SECRET) == set()
    assert reasons(project.rewind("t1", at="start")) == {".env": "noContent"}
    assert [(project.folder / name).read_text() for name in (".env", "f1")] == ["clean", "1"]


def test_a_file_named_by_the_secret_is_not_taken_for_absent(sidecar, project, holders):
    project.write({SECRET: b"mine"})
    project.turn("t1", {"a": b"one"}, start=True)
    erase(sidecar)
    assert holders(SECRET) == set()
    project.session.attempt("session/rewind", turnId="t1", at="start", force=True)
    assert (project.folder / SECRET).read_text() == "mine"


def test_an_undo_leaves_a_dropped_file_alone(sidecar, project, holders):
    project.turn("t1", {"key": b"clean", "a": b"one"}, start=True)
    project.turn("t2", {"key": KEY, "a": b"two"}, start=True)
    project.session.append(event("note", text=SECRET + "x" * 3000) | {"turnId": "t2"})
    rewound = project.rewind("t1")
    assert erase(sidecar)["remaining"] == []

    assert reasons(project.undo(rewound)) == {"key": "noContent"}

    assert project.files() == {"key": b"clean", "a": b"two"}
    assert project.session.events()[-1] == event("note", text="[ERASED]" + "x" * 3000)
    assert holders(SECRET) == set()


def test_the_users_repository_is_reported_and_not_touched(sidecar, tmp_path):
    project = Project(sidecar.open(), tmp_path / "work")
    git(project.folder, "init")
    project.turn("t1", {"key": KEY})
    before = git(project.folder, "for-each-ref")
    remaining = {one["path"] for one in erase(sidecar)["remaining"]}
    assert remaining == {str(project.folder / ".git"), str(project.folder / "key")}
    assert git(project.folder, "for-each-ref") == before


def record(number, role, content, **more):
    message = {"role": role, "content": content}
    about = {"uuid": f"u{number}", "sessionId": "s1", "timestamp": f"2026-01-01T00:00:0{number}Z"}
    return {"type": role, "message": message, "cwd": "/w", **about, **more}


def test_no_import_brings_it_back(sidecar, tmp_path, holders):
    written = {"file_path": "/w/.env", "content": SECRET}
    made = {"type": "create", "filePath": "/w/.env", "content": SECRET}
    records = [
        record(1, "user", f"{'a long prompt ' * 4}{SECRET}"),  # its title ends within the secret
        record(
            2, "assistant", [{"type": "tool_use", "id": "c", "name": "Write", "input": written}]
        ),
    ]
    log = write_log(tmp_path / "s1.jsonl", records)
    [session] = import_path(sidecar, log)
    assert [one["path"] for one in erase(sidecar)["remaining"]] == [str(log)]
    said = prompts(session)
    assert said == [f"{'a long prompt ' * 4}[ERASED]"]

    result = [{"type": "tool_result", "tool_use_id": "c", "content": "ok"}]
    write_log(log, [record(3, "user", result, toolUseResult=made), record(4, "user", SECRET)], "a")
    name, database = session.id, session.database
    for make_it_read_again in (
        lambda: None,
        lambda: query(database, "UPDATE metadata SET value = json_set(value, '$.version', 0)"),
        lambda: log.write_text(log.read_text().replace(", ", ",")),
        lambda: sidecar.call("session/delete", session=name, permanent=True),
    ):
        make_it_read_again()
        [session] = import_path(sidecar, log)
        assert prompts(session) == [*said, "[ERASED]"]
        stored = session.call("fileEdit/readContent", toolCallId="c", filePath="/w/.env")
        assert stored.get("afterContent") is None
        assert holders(SECRET[:18]) == set()


def test_an_exported_session_comes_back_without_it(sidecar, tmp_path, holders):
    session = sidecar.open(title=SECRET)
    session.append(event("message", role="user", content=SECRET))
    session.call("session/export", format="jsonl", targetPath=str(tmp_path / "out.jsonl"))
    session.call("session/delete", permanent=True)
    erase(sidecar)
    [again] = import_path(sidecar, tmp_path / "out.jsonl")
    assert prompts(again) == ["[ERASED]"]
    assert holders(SECRET) == set()


def test_a_key_of_several_lines_leaves_a_patch(sidecar, holders):
    lines = ["-----BEGIN KEY-----", "Aq7" * 20, "Bz9" * 20, "-----END KEY-----"]
    session = sidecar.open()
    patch = "@@ -0,0 +1,4 @@\n" + "".join(f"+{line}\n" for line in lines)
    stored = {"turnId": "t", "toolCallId": "c", "filePath": "/w/k", "kind": "edit", "patch": patch}
    session.call("fileEdit/store", edit=stored)
    assert holders(lines[1])
    assert erase(sidecar, "\n".join(lines))["remaining"] == []
    assert holders(lines[1]) == set()


def test_names_that_become_alike_both_stay(sidecar):
    session = sidecar.open()
    session.call("metadata/set", key="[ERASED]", value="first")
    session.call("metadata/set", key=SECRET, value=json.dumps({"pin": "second"}))
    erase(sidecar)
    assert list(session.call("metadata/getMany", prefix="")) == ["[ERASED]", "[ERASED]-2"]


def test_what_cannot_be_read_is_named(sidecar, data_dir):
    sidecar.open("graph").call("metadata/set", key="langgraph/c//1 ", value="1:+aes:AAAA")
    (damaged := data_dir / "agentSessionData/damaged").mkdir()
    (damaged / "session.db").write_bytes(b"no database")
    assert [one["what"] for one in erase(sidecar)["remaining"]] == [
        "not checked",
        "LangGraph state, not checked",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="its git is a shell script")
def test_killed_after_any_change_to_a_checkpoint_it_can_be_run_again(
    spawn, project, tmp_path, holders
):
    project.turn("t1", {"key": KEY, "a": b"one"}, start=True)
    project.turn("t2", {"key": b"clean", "a": b"two"}, start=True)
    (wrapper := tmp_path / "bin" / "git").parent.mkdir()
    wrapper.write_text(
        f"""#!/bin/sh
        {shutil.which("git")} "$@" || exit
        case "$*" in *update-ref*|*repack*)
            echo >> "$COUNT"; [ $(wc -l < "$COUNT") -ne $LAST ] || kill -9 $PPID
        esac"""
    )
    wrapper.chmod(0o700)
    path = f"{wrapper.parent}:{os.environ['PATH']}"
    for last in "1", "2", "4":
        env = os.environ | {"PATH": path, "COUNT": str(tmp_path / last), "LAST": last}
        with pytest.raises(Gone):
            erase(spawn(env=env).initialize())
        assert "a" in [one["path"] for one in project.rewind("t1", dryRun=True)["changes"]]
    assert erase(project.session.sidecar)["remaining"] == []
    assert holders(SECRET) == set()
    assert reasons(project.rewind("t1")) == {"key": "noContent"}
    assert project.files() == {"key": b"clean", "a": b"one"}


def test_a_langgraph_thread_reads_back_with_a_marker(sidecar, data_dir, holders):
    graphs = pytest.importorskip("langgraph.graph")
    from agent_sidecar_protocol.adapters.langgraph import SidecarSaver
    from agent_sidecar_protocol.client import Sidecar

    def say(text):
        builder = graphs.StateGraph(graphs.MessagesState)
        builder.add_node("answer", lambda _: {"messages": [("ai", "ok")]})
        with Sidecar(data_dir=data_dir) as client:
            graph = builder.add_edge(graphs.START, "answer").compile(SidecarSaver(client))
            state = graph.invoke(
                {"messages": [("user", text)]}, {"configurable": {"thread_id": "t"}}
            )
        return [message.content for message in state["messages"]]

    say(f"use {SECRET} now")
    assert erase(sidecar)["remaining"] == []
    assert holders(SECRET) == set()
    assert say("more") == [f"use {'[ERASED]':*<{len(SECRET)}} now", "ok", "more", "ok"]


@pytest.mark.parametrize("is_open", [True, False])
def test_packed_rows_that_were_deleted_without_a_trace_go_too(sidecar, is_open):
    session = sidecar.open()
    session.append(event("note", text="stays"), event("note", text=f"{SECRET} " * 12))
    session.call("session/close")
    [(packed,)] = query(session.database, "SELECT payload FROM events WHERE sequence = 2")
    query(session.database, "PRAGMA secure_delete = OFF; DELETE FROM events WHERE sequence = 2")
    assert packed in session.database.read_bytes()
    if is_open:
        session.call("session/open")

    assert erase(sidecar)["remaining"] == []

    assert not any(packed[8:] in path.read_bytes() for path in session.folder.iterdir())
    assert sidecar.open(session.id).events() == [event("note", text="stays")]


def test_the_saved_states_of_the_first_release_still_undo(spawn, data_dir, holders):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/saved_states/data.tar.gz") as archive:
        archive.extractall(data_dir, filter="data")
    sidecar = spawn().initialize()
    assert holders("t3" * 2000)
    assert erase(sidecar, "t3" * 2000)["remaining"] == []
    session = sidecar.open("rewound", create=False)
    session.call("session/undoRewind", undoId=session.call("session/listUndos")[-1]["undoId"])
    assert prompts(session) == ["t1" * 2000, "t2" * 2000, "[ERASED]"]
    assert holders("t3" * 4) == set()


def test_a_checkout_is_undone_around_a_dropped_file(sidecar, project, tmp_path, holders):
    project.turn("t1", {"key": b"old", "a": b"one"}, start=True)
    exported = export(project.session, tmp_path)
    project.turn("t2", {"key": KEY, "a": b"two"}, start=True)
    landed = sidecar.call("snapshot/checkout", source=str(exported), drift="off")
    assert project.files() == {"key": b"old", "a": b"one"}
    assert erase(sidecar)["remaining"] == []
    assert holders(SECRET) == set()
    sidecar.call("snapshot/undoCheckout", undoId=landed["undoId"])
    assert project.files() == {"key": b"old", "a": b"two"}


def test_a_titles_piece_of_it_goes_whatever_follows(sidecar, holders):
    sidecar.open("cut", title=f"use {SECRET[:-1]}… (fork)")
    sidecar.open("renamed", title=f"{SECRET[:30]} again")
    assert erase(sidecar)["remaining"] == []
    assert sidecar.call("session/info", session="cut")["title"] == "use [ERASED]… (fork)"
    assert holders(SECRET[:14]) == set()


def test_a_later_prompt_is_captured_without_it(sidecar, data_dir, tmp_path, holders):
    erase(sidecar)
    (work := tmp_path / "work").mkdir()
    told = turns.Prompt(tool="claude-code", session="s1", cwd=str(work), text=f"use {SECRET}")
    with closing(Storage(data_dir, None)) as storage:
        begun = turns.begin(storage, told)
        assert turns.begin(storage, told) == begun
    assert sidecar.call("session/info", session=begun.session)["title"] == "use [ERASED]"
    assert holders(SECRET[:14]) == set()


def test_a_blocks_harmless_lines_stay_and_an_only_copy_is_named(sidecar, project):
    harmless = b"DATABASE_HOST=localhost\nsrc/components/SettingsPage\n"
    project.turn("t1", {"compose": harmless, "env": b"API_KEY=" + KEY}, start=True)
    project.turn("t2", {"compose": None, "env": None}, start=True)
    found = erase(sidecar, f"{harmless.decode()}API_KEY={SECRET}")["found"]
    only = f"checkpoints, perhaps the only copy, of {project.folder / 'env'}"
    assert only in [one["what"] for one in found]
    assert reasons(project.rewind("t1")) == {"env": "noContent"}
    assert project.files() == {"compose": harmless}


def test_a_reply_that_its_host_will_send_again_is_named(sidecar):
    for name in "writing", "done", "closed":
        session = sidecar.open(name)
        pieces = SECRET[:20], SECRET[20:]
        session.append(*(event("message_delta", messageId="m", content=one) for one in pieces))
        if name == "done":
            session.append(event("message", role="assistant", content=SECRET) | {"id": "m"})
    session.call("session/close")
    [left] = erase(sidecar)["remaining"]
    assert (left["session"], left["what"]) == ("writing", "unfinished reply")


def test_an_archive_is_not_rewritten_while_another_holds_the_lock(data_dir, monkeypatch):
    (data_dir / "undo").mkdir(parents=True)
    (data_dir / "undo/one.tar").touch()
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0)
    with closing(Storage(data_dir, None)) as storage, undos.locked(data_dir):
        [left] = sweeping.run(storage, UNWATCHED, EraseText(text=SECRET)).remaining
    assert "checkout-undos" in left.reason


def test_the_check_finds_an_event_that_erasing_missed(sidecar, data_dir, monkeypatch):
    events = [
        {"type": "mine", "payload": f"{words} " * 30}
        for words in ("nothing to be found here", SECRET)
    ]
    sidecar.open("s").call("event/append", events=events)
    sidecar.call("session/close", session="s")
    monkeypatch.setattr("agent_sidecar.store.erasing.erase", lambda *_: None)
    with closing(Storage(data_dir, None)) as storage:
        [left] = sweeping.run(storage, UNWATCHED, EraseText(text=SECRET)).remaining
    assert (left.what, left.count) == ("event", 1)
