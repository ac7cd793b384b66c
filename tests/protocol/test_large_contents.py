"""Contents that are given by path, and the client that sends its large ones that way."""

import asyncio
import os
import random
import sys
import threading
from pathlib import Path

import psutil
import pytest

import agent_sidecar_protocol as wire
from agent_sidecar.engine.handlers import _own_session, handler_for
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.client import AsyncSidecar, Sidecar, SidecarDied, _large, _sender
from agent_sidecar_protocol.limits import MAX_CONTENT_BYTES
from agent_sidecar_protocol.table import call_named
from tests.harness import PATIENCE, Refused, b64, edit, freeze, wait_until

BEFORE = random.Random(1).randbytes(2_500_000)
AFTER = BEFORE[:1_000_000] + b"changed\r\n\0" + BEFORE[1_000_000:]


def store(call="c", session="s", before=BEFORE, after=AFTER):
    about = {"turn_id": "t", "tool_call_id": call, "file_path": "/f", "kind": "edit"}
    changed = wire.FileEdit(**about, before_content=before, after_content=after)
    return wire.StoreFileEdit(session=session, edit=changed)


def stored(client, call="c"):
    found = client.call(wire.ReadFileEditContent(session="s", tool_call_id=call, file_path="/f"))
    return found and (found.before_content, found.after_content)


def waiting(data_dir):
    return sorted(data_dir.glob("run/processes/*/incoming/*"))


def test_a_file_is_stored_as_its_bytes_and_left_alone(session, tmp_path):
    (path := tmp_path / "given").write_bytes(AFTER)
    (empty := tmp_path / "empty").touch()
    session.call("attachment/put", name="a", contentFrom=str(path))
    both = {"beforeContentFrom": str(empty), "afterContentFrom": str(path)}
    session.call(
        "session/batch",
        calls=[{"method": "fileEdit/store", "params": {"edit": edit("t", "c", "/f"), **both}}],
    )
    assert path.read_bytes() == AFTER
    path.write_bytes(b"later")
    assert session.call("attachment/read", name="a") == b64(AFTER)
    found = session.call("fileEdit/readContent", toolCallId="c", filePath="/f")
    assert found == {"beforeContent": "", "afterContent": b64(AFTER)}


def too_large(path):
    with path.open("wb") as file:
        file.truncate(MAX_CONTENT_BYTES + 1)


BAD_FILES = {
    "absent": (lambda path: None, "ioError"),
    "folder": (Path.mkdir, "invalidParams"),
    "too large": (too_large, "tooLarge"),
    "session.db-shm": (Path.touch, "invalidParams"),
}
if sys.platform == "linux":
    BAD_FILES["FIFO"] = os.mkfifo, "invalidParams"
    # Its length is given as 0, so it seems to grow while it is read.
    BAD_FILES["growing"] = lambda path: path.symlink_to("/proc/version"), "conflict"


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_file_that_will_not_do_is_named_and_nothing_is_stored(session, tmp_path, name):
    make, kind = BAD_FILES[name]
    make(path := tmp_path / name)
    given = {"edit": edit("t", "c", before=b"a"), "afterContentFrom": str(path)}
    refusal = session.attempt("fileEdit/store", **given)
    assert refusal == Refused(kind)
    assert f"params.afterContentFrom: {path}" in refusal.message
    assert session.attempt("attachment/put", name="a", contentFrom=str(path)) == Refused(kind)
    assert session.turn_ids() == session.call("attachment/list") == []


def test_an_attachment_needs_exactly_one_source(session):
    both = {"content": "", "contentFrom": __file__}
    assert session.attempt("attachment/put", name="a", **both) == Refused("conflictingOptions")
    assert session.attempt("attachment/put", name="a") == Refused("invalidParams")


def test_the_client_sends_large_contents_as_private_files_and_in_order(client, tmp_path):
    freeze(process := psutil.Process(client.pid))
    try:
        client.notify(store())
        client.submit(wire.PutAttachment(session="s", name="a", content=AFTER))
        listed = client.submit(wire.ListAttachments(session="s"))
        files = waiting(tmp_path)
        assert sorted(path.read_bytes() for path in files) == sorted([BEFORE, AFTER, AFTER])
        assert os.name == "nt" or {path.stat().st_mode & 0o777 for path in files} == {0o600}
    finally:
        process.resume()
    assert listed.result() == ["a"]
    assert waiting(tmp_path) == []
    assert stored(client) == (BEFORE, AFTER)
    assert client.call(wire.ReadAttachment(session="s", name="a")) == AFTER


def test_a_large_notified_write_that_fails_is_reported_once(client, tmp_path):
    client.notify(store(session="closed"))
    assert [failure.kind for failure in client.call(wire.WhenIdle()).failures] == ["sessionNotOpen"]
    assert client.call(wire.WhenIdle()).failures == waiting(tmp_path) == []


def test_the_files_go_when_the_sidecar_dies_and_the_next_one_is_used(client, tmp_path):
    freeze(process := psutil.Process(client.pid))
    lost = client.submit(store("lost"))
    process.kill()
    assert isinstance(lost.exception(), SidecarDied)
    assert waiting(tmp_path) == []
    client.call(store())
    assert (stored(client, "lost"), stored(client)) == (None, (BEFORE, AFTER))


def test_a_death_while_the_files_are_written_costs_no_write(client, tmp_path, monkeypatch):
    write = _large.ContentFiles.write

    def write_and_lose_them(files, contents):
        paths = write(files, contents)
        (process := psutil.Process(client.pid)).kill()
        process.wait()
        client.call(wire.ListSessions())
        wait_until(lambda: not waiting(tmp_path), "the dead process's folder is cleared")
        return paths

    monkeypatch.setattr(_large.ContentFiles, "write", write_and_lose_them)
    client.call(store())
    assert stored(client) == (BEFORE, AFTER)


async def test_only_other_sessions_own_calls_pass_a_file_being_written(tmp_path, monkeypatch):
    write, may_go_on = _large.ContentFiles.write, threading.Event()
    monkeypatch.setattr(
        _large.ContentFiles, "write", lambda *given: may_go_on.wait(PATIENCE) and write(*given)
    )
    async with AsyncSidecar(data_dir=tmp_path) as client:
        for session in "s", "other":
            await client.call(wire.OpenSession(session=session))
        calls = [
            store(),
            wire.ListTurns(session="other"),
            wire.ListTurns(session="host:/s"),
            wire.ForkSession(session="s", new_session="fork"),
            wire.OpenSession(session="fork"),
            wire.ListTurns(session="fork"),
        ]
        tasks = [asyncio.create_task(client.call(call)) for call in calls]
        assert await tasks[1] == []
        assert [task for task in tasks if task.done()] == [tasks[1]]
        may_go_on.set()
        _, _, own, _, _, forked = await asyncio.gather(*tasks)
    assert len(own) == len(forked) == 1


def test_the_calls_that_may_pass_are_in_their_own_sessions_order_alone():
    for method in filter(_sender.IN_ONE_SESSION.match, CALLS):
        assert handler_for(call_named(method)).queues is _own_session, method


def test_a_folder_that_the_client_cannot_reach_is_done_without(client, tmp_path):
    [folder] = tmp_path.glob("run/processes/*/incoming")
    folder.rmdir()
    client.call(store())
    assert stored(client) == (BEFORE, AFTER)


def test_a_sidecar_that_offers_no_folder_gets_the_bytes(scripted_command):
    with Sidecar(command=scripted_command) as client, pytest.raises(wire.SidecarError) as refusal:
        client.call(wire.PutAttachment(session="s", name="a", content=AFTER))
    assert refusal.value.details["params"] == {"session": "s", "name": "a", "content": b64(AFTER)}


def test_erasing_removes_what_a_killed_host_and_sidecar_left(spawn, data_dir):
    eraser, killed = spawn().initialize(), spawn()
    eraser.open()
    offered = killed.call("initialize")["capabilities"]["experimental"]["agentSessions"]
    assert not Path(offered["contentFolder"]).exists()
    killed.open()
    Path(offered["contentFolder"], "left").write_text("a secret of some length")
    assert waiting(data_dir)
    killed.kill()
    eraser.call("storage/erase", text="a secret of some length")
    assert waiting(data_dir) == []
